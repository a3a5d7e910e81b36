#!/usr/bin/env bash
# What the users of 0.2 rely on in an installed prefix. This file never changes.
#
#   installed.sh PREFIX FOLDER_WITH_VULKAN_HEADERS
set -euo pipefail
prefix=$1 vulkan_headers=$2
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
trap 'echo "$0:$LINENO failed" >&2' ERR

# none_of WHAT: fails if its input has a line.
none_of() { ! sed "s/^/$1: /" | grep . >&2; }

library=$prefix/lib/libtidegate.so.0
grep -vxFf <(nm --dynamic --defined-only --just-symbols "$library") symbols.txt >"$scratch/lost" || true
none_of "the library has lost" <"$scratch/lost"

# Each declaration is still in the header, but for the names of parameters. A struct that starts with
# its size may have more fields at the end.
code_of() { sed 's|//.*||' "$1" | tr -s ' \n' ' ' | sed -E 's/([a-z_0-9]+ \**)[a-z_]+([,)])/\1\2/g'; }
header=$(code_of "$prefix/include/tidegate.h")
code_of tidegate.h |
  grep -oP 'struct \w+ \{ size_t size;[^}]*|struct \w+ \{[^}]*\}|TG_\w+ (= -?\d+,|\(\S+\))|typedef [^;{]*;|\w+ \*?tg_\w+\([^)]*\);' |
  while read -r declaration; do [[ $header == *"$declaration"* ]] || echo "$declaration"; done |
  none_of "the header has lost or changed"

cc -std=gnu11 -Wall -Werror -fsanitize=address -isystem "$vulkan_headers" program.c "$library" \
  -Wl,-rpath,"$prefix/lib" -o "$scratch/program"
diff symbols.txt <(nm --dynamic --undefined-only --just-symbols "$scratch/program" | grep ^tg_ | LC_ALL=C sort)
ASAN_OPTIONS=detect_leaks=0 "$scratch/program"

# on_driver STATUS FAULT VARIABLE...: runs a program on the driver without `exec`.
on_driver() {
  local status=0
  env VK_DRIVER_FILES="$prefix/share/tidegate/tidegate_icd.json" LD_PRELOAD="$prefix/lib/libtidegate_driver.so" \
    TIDEGATE_REPORT="$scratch/report" "${@:3}" "$prefix/bin/tidegate" run ../0.1/faulty.spv --backend vulkan \
    --groups 1 --bind 0=zeros:16 --spec FAULT="$2" >"$scratch/output" 2>&1 || status=$?
  ((status == $1)) || { echo "status $status with ${*:3}: $(<"$scratch/output")" >&2 && exit 1; }
}
reported() { tr -d ' \n' <"$scratch/report" | grep -qE "$1"; }

on_driver 1 1 TIDEGATE_PROFILE=mali TIDEGATE_SEED=3 TIDEGATE_TRACE="$scratch/trace"
reported '"kind":"data-race"' && reported '"profile":"mali"' && reported '"seed":3' || exit 1
grep -q vkCmdDispatch "$scratch/trace"
on_driver 0 1 TIDEGATE_ALLOW=$'leak\ndata-race:data' TIDEGATE_PROFILE=vulkaninfo.json
reported '"allowed":1'
on_driver 0 1 TIDEGATE_ALLOW_FILE=<(echo data-race)
on_driver 0 1 TIDEGATE_CHECKS=0
on_driver 1 5 TIDEGATE_STEP_LIMIT=1000 TIDEGATE_THREADS=2 TIDEGATE_LEAKS=1 TIDEGATE_HOST_TRAPS=0
reported '"kind":"step-limit"'
on_driver 3 0 TIDEGATE_INJECT=slow-kernel/2,device-loss@0
# A variable that is still read refuses a wrong value.
for name in TIDEGATE_{THREADS,LEAKS,HOST_TRAPS}; do
  on_driver 3 0 "$name=wrong"
  grep -q "$name" "$scratch/output"
done
