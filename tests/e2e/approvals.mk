# test_approved_sandbox.py pushes to an sshd of its own, which it runs in inetd mode.
PACKAGES += libnss-wrapper openssh-server
