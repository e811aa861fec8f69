# Programs whose needs test_git_needs.py, test_signing.py and test_toolchain_needs.py try.
PACKAGES += chromium git-lfs gnupg openssh-client pre-commit
