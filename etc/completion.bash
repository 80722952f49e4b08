# shellcheck shell=bash
# Completes fabric-diag's commands and options, which it reads from the command's own --help.

_fabric_diag_commands() {
  "$@" --help 2>/dev/null | awk '/^[^ ]/ { listed = tolower($0) ~ /^subcommands/ }
    listed && /^  [a-z]/ { print $1 }'
}

# A line for each name, with the kind of its value if it takes one.
_fabric_diag_options() {
  "$@" --help 2>/dev/null | awk '/^ +-/ && match($0, /-/) < 12 {
    sub(/^ +/, ""); gsub(/, +-/, ",-")
    kind = $0 ~ /^[^ ]+ (TEXT|FILE|INT|FLOAT)/ ? substr($2, 1, 3) : ""
    for (i = split($1, names, ","); i > 0; i--) print names[i], kind
  }'
}

# An empty reply leaves it to the shell, which offers file names.
_fabric_diag() {
  local command=("${1/#\~/$HOME}") current=$2 previous=$3 word choices commands options
  commands=$(_fabric_diag_commands "${command[@]}")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -n $word && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] || continue
    command+=("$word")
    commands=$(_fabric_diag_commands "${command[@]}")
  done
  options=$(_fabric_diag_options "${command[@]}")

  if [[ $previous == = || $'\n'$options == *$'\n'"$previous "[A-Z]* ]]; then
    choices=''
  elif [[ $current == -* ]]; then
    choices=$(cut -d' ' -f1 <<<"$options")
  elif [[ ${command[1]:-} == explain ]]; then
    choices=$("${command[@]}" 2>/dev/null | cut -d' ' -f1)
  else
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _fabric_diag fabric-diag
