# The clients and the SSH server that test_network*.py run in their own network namespace.
PACKAGES += curl iproute2 musl-tools openssh-server openssl python3-pip wget
