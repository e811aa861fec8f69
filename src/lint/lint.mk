BUILD_PACKAGES += libyaml-dev
LIBS += -lyaml
