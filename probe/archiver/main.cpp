// Writes a .tar.gz to standard output. For each file, standard input has a line with its name, a
// line with its size, and its bytes.
//
// A program of its own because libarchive loads libxml2 and ICU, which would slow the start of
// every other command.
#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <ctime>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

void require(bool succeeded, archive* writer) {
  if (succeeded) return;
  const char* cause = archive_error_string(writer);
  throw std::runtime_error(cause != nullptr ? cause : "libarchive failed");
}

// The owner stays 0:0, with no names.
void add_file(archive* writer, const std::string& name, const std::string& content) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  const auto size = static_cast<la_ssize_t>(content.size());
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), 0644);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), size);
  require(archive_write_header(writer, entry.get()) == ARCHIVE_OK, writer);
  require(archive_write_data(writer, content.data(), content.size()) == size, writer);
}

void write_archive(std::istream& input) {
  const std::unique_ptr<archive, decltype(&archive_write_free)> owner(archive_write_new(),
                                                                      archive_write_free);
  archive* writer = owner.get();
  require(archive_write_set_format_ustar(writer) == ARCHIVE_OK &&
              archive_write_add_filter_gzip(writer) == ARCHIVE_OK &&
              archive_write_set_bytes_in_last_block(writer, 1) == ARCHIVE_OK &&
              archive_write_open_fd(writer, STDOUT_FILENO) == ARCHIVE_OK,
          writer);
  for (std::string name, size; std::getline(input, name) && std::getline(input, size);) {
    std::string content(std::stoull(size), '\0');
    if (!input.read(content.data(), static_cast<std::streamsize>(content.size()))) {
      throw std::runtime_error("the input ends inside " + name);
    }
    add_file(writer, name, content);
  }
  require(archive_write_close(writer) == ARCHIVE_OK, writer);
}

}  // namespace

int main() {
  try {
    write_archive(std::cin);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "fabric-diag-archiver: " << error.what() << "\n";
    return 1;
  }
}
