#!/usr/bin/env bash
# Installs the system packages that the tests need where it may, and otherwise says how.
set -euo pipefail

PACKAGES=(
    gcc libc6-dev gcc-avr avr-libc libsimavr-dev libelf-dev # the firmware and its simulator
    libportaudio2 libusb-1.0-0                              # the microphone and the RealSense
)
# A browser for the pages, and what generates ROS messages. These may have come from elsewhere.
for program in chromium cmake g++; do
    command -v "$program" >/dev/null || PACKAGES+=("$program")
done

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
