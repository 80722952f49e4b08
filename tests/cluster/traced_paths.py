#!/usr/bin/env python3
"""Lists the paths in the files that `strace -ff -y -o FOLDER/trace` wrote for a process of root's.

Each line is "root|user CALL PATH". It is "root" if the real, effective or saved user id was 0.
"""
import re
import sys
from pathlib import Path

CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+|\?)")
PATH = re.compile(r'(?:<([^>]*)>, )?"([^"]*)"')
FORKS = {"clone", "clone3", "fork", "vfork"}
Ids = tuple[int, int, int]


def ids_after(call: str, arguments: str, ids: Ids) -> Ids:
    given = [int(word) for word in arguments.split(", ")]
    if call == "setuid":
        return (given[0],) * 3 if ids[1] == 0 else (ids[0], given[0], ids[2])
    real, effective, saved = (old if new == -1 else new for old, new in zip(ids, given + [-1]))
    if call == "setreuid" and (given[0] != -1 or given[1] not in (-1, ids[0])):
        saved = effective
    return real, effective, saved


def list_paths(traces: dict[str, list[tuple[str, str, str]]], pid: str, ids: Ids) -> None:
    for call, arguments, result in traces.get(pid, []):
        if call in FORKS:
            list_paths(traces, result, ids)
        elif call in ("setuid", "setreuid", "setresuid"):
            ids = ids_after(call, arguments, ids) if result == "0" else ids
        else:
            # What follows a program's path is its arguments.
            for folder, name in PATH.findall(arguments)[:1 if call == "execve" else 2]:
                print("root" if 0 in ids else "user", call, Path(folder) / name)


def main(folder: Path) -> None:
    traces = {
        file.suffix[1:]: [call.groups() for call in map(CALL.match, file.read_text().splitlines()) if call]
        for file in folder.iterdir()
    }
    children = {result for trace in traces.values() for call, _, result in trace if call in FORKS}
    for pid in traces.keys() - children:
        list_paths(traces, pid, (0, 0, 0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
