BUILD_PACKAGES += libmd-dev
LIBS += -lmd
