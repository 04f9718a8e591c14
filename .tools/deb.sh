#!/usr/bin/env bash
# Builds a Debian package in FOLDER from the files that 'make install DESTDIR=STAGE' wrote.
#   deb.sh STAGE VERSION FOLDER
set -euo pipefail
stage=$1
version=$2
architecture=$(dpkg --print-architecture)
glibc=$(objdump -T "$stage/usr/bin/sonde" | grep -o 'GLIBC_[0-9.]*' | sort -uV | tail -n 1)

gzip -9n "$stage/usr/share/man/man1/sonde.1"
install -d -m 755 "$stage/DEBIAN"
cat >"$stage/DEBIAN/control" <<END
Package: sonde
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-The sonde project}
Installed-Size: $(du -sk "$stage/usr" | cut -f 1)
Depends: libc6 (>= ${glibc#GLIBC_}), libcurl4, libjansson4 (>= 2.13), libpcre2-8-0, zlib1g
Suggests: libnvrtc12, nsight-compute
Section: devel
Priority: optional
Description: finds out what an NVIDIA GPU really does
 sonde measures a GPU with kernels of its own, and explains slow kernels from
 Nsight Compute's counters. Measuring needs NVIDIA's driver and NVRTC 12 or 13;
 'sonde doctor' says what is missing.
END
chmod -R go-w,a+rX "$stage"
dpkg-deb --root-owner-group -Zgzip --build "$stage" "$3/sonde_${version}_$architecture.deb"
