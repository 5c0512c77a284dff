#!/usr/bin/env bash
# The system packages that the firmware's, the microphone's and the RealSense's tests need.
# It installs them where it may do so without asking, and otherwise says how.
set -euo pipefail

PACKAGES=(gcc libc6-dev gcc-avr avr-libc libsimavr-dev libelf-dev libportaudio2 libusb-1.0-0)

if ! command -v apt-get >/dev/null; then
    echo "Some tests are skipped without your system's equivalents of: ${PACKAGES[*]}" >&2
    exit 0
fi

missing=()
for package in "${PACKAGES[@]}"; do
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
"${apt[@]}" update 2>/dev/null || true # one dead source need not stop the rest
if ! "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"; then
    echo "Some tests are skipped until you run: sudo apt-get install ${missing[*]}" >&2
    [[ -z ${CI:-} ]]
fi
