# `make install` and `make uninstall` take PREFIX and DESTDIR.
# `make dist` and `make deb` leave a tarball and a Debian package in $(DIST).

PACKAGES += ca-certificates dpkg-dev xz-utils
# For the tests of the completions, and for the lint of man/.
PACKAGES += zsh fish mandoc

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/gatedsh
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d

DIST ?= $(BUILD)
MAINTAINER ?= Gatedsh maintainers <maintainers@users.noreply.gatedsh.example>

# The licences of the code that the build fetches. System copies bring their own.
FETCHED_LICENCES := $(if $(RUNTIME),$(addprefix $(BUILD)/licences/,tree-sitter tree-sitter-bash icu))
FETCHED_ARCHIVES := $(addprefix $(DEPS)/,$(filter %.tgz,$(file <grammar/pins.sha256)))

$(BUILD)/licences/tree-sitter: ORIGINAL = $(DEPS)/tree-sitter/LICENSE
$(BUILD)/licences/tree-sitter-bash: ORIGINAL = $(DEPS)/tree-sitter-bash/LICENSE
$(BUILD)/licences/icu: ORIGINAL = $(RUNTIME)/src/unicode/LICENSE
$(FETCHED_LICENCES): $(DEPS)/fetched
	@install -D -m 644 $(ORIGINAL) $@

# With the programs, so that `sudo make install` writes nothing in the tree.
all: $(FETCHED_LICENCES)

# All that is installed, as calls of $(1) with a mode, a directory and files.
define EACH_INSTALLED
$(call $(1),755,$(BINDIR),$(PROGRAMS))
$(foreach section,1 5 7,$(call $(1),644,$(MANDIR)/man$(section),$(wildcard man/*.$(section))))
$(call $(1),644,$(DOCDIR),gatedsh.ini $(wildcard README.md CHANGELOG.md))
$(call $(1),644,$(DOCDIR)/licences,$(FETCHED_LICENCES))
$(call $(1),644,$(BASH_COMPLETION_DIR),src/packaging/completions/bash/gatedsh)
$(call $(1),644,$(ZSH_COMPLETION_DIR),src/packaging/completions/zsh/_gatedsh)
$(call $(1),644,$(FISH_COMPLETION_DIR),src/packaging/completions/fish/gatedsh.fish)
endef

define INSTALL_FILES
$(if $(3),install -D -m $(1) -t "$(DESTDIR)$(2)" $(3))

endef

define REMOVE_FILES
$(if $(3),rm -f $(foreach name,$(notdir $(3)),"$(DESTDIR)$(2)/$(name)"))

endef

.PHONY: install uninstall dist deb check-man

install: all
	$(call EACH_INSTALLED,INSTALL_FILES)

uninstall:
	$(call EACH_INSTALLED,REMOVE_FILES)
	for directory in "$(DESTDIR)$(DOCDIR)/licences" "$(DESTDIR)$(DOCDIR)"; do \
		[ ! -d "$$directory" ] || rmdir --ignore-fail-on-non-empty "$$directory"; \
	done

dist: $(FETCHED_LICENCES)
	$(if $(RUNTIME),,$(error the tarball carries the pinned parser, so unset TREE_SITTER_LIBS))
	src/packaging/make-tarball gatedsh-$(VERSION) "$(DIST)" $(BUILD)/licences $(FETCHED_ARCHIVES)

DEB_ROOT = $(BUILD)/deb-root
STATIC_LIBRARIES = $(patsubst -l%,lib%.a,$(filter -l%,$(LIBS))) libc.a

deb: all
	rm -rf $(DEB_ROOT)
	$(MAKE) install DESTDIR=$(DEB_ROOT) PREFIX=/usr ZSH_COMPLETION_DIR=/usr/share/zsh/vendor-completions
	CC="$(CC)" src/packaging/make-deb $(VERSION) "$(MAINTAINER)" $(DEB_ROOT) "$(DIST)" \
		$(foreach library,$(STATIC_LIBRARIES),"$$($(CC) -print-file-name=$(library))")
	rm -rf $(DEB_ROOT)

check-man:
	mandoc -Tlint -Wwarning man/*
