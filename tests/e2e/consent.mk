PACKAGES += strace util-linux mount
