# Run by cpack on the staged files.
file(GLOB_RECURSE pages ${CPACK_TEMPORARY_DIRECTORY}/fabric-diag*.[158])
execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
# Every user's job reads them, whatever the umask of whoever made the package.
execute_process(COMMAND chmod -R go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
