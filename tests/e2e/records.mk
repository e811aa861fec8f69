# strace, and programs whose read-only examples it then follows.
PACKAGES += strace bc binutils bsdextrautils bzip2 fd-find file gawk gettext-base iproute2 jq \
	libxml2-utils lsof lz4 net-tools openssl procps psmisc ripgrep rsync silversearcher-ag time tmux \
	tree unzip xxd xz-utils zip zstd
