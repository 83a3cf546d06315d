#!/bin/sh
# Runs each kernel file in a directory on another OpenCL driver, and lists those that fail there.
# The files hold the interpreter's results, so this tests the front end that all our modes share.
#
# usage: OCL_ICD_VENDORS=PEER_DIRECTORY against-peer.sh DIRECTORY
set -eu
tester=${PIGLIT_TESTER:-/usr/lib/x86_64-linux-gnu/piglit/bin/cl-program-tester}
total=0
failed=0
for file in "${1:?a directory of kernel files is needed}"/*.cl; do
    total=$((total + 1))
    if ! timeout 60 "$tester" "$file" 2>&1 | tail -n 1 | grep -q '"result": "pass"'; then
        failed=$((failed + 1))
        echo "$file"
    fi
done
echo "$((total - failed)) of $total agree"
[ "$failed" -eq 0 ]
