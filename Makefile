# `make install` builds the command and its OpenCL platform, and installs them where `cargo install` would put the command.
# cargo alone installs no library. `PREFIX=/usr/local` chooses another place. capi/Makefile has the other C libraries.

PREFIX ?= $(or $(CARGO_INSTALL_ROOT),$(CARGO_HOME),$(HOME)/.cargo)
PROFILE ?= release
BUILT := $(or $(CARGO_TARGET_DIR),target)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))

.PHONY: build install

build:
	cargo build --locked --profile $(PROFILE)

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/lib/ventus-emu"
	install "$(BUILT)/ventus-emu" "$(DESTDIR)$(PREFIX)/bin"
	install "$(BUILT)/libventus_opencl.so" "$(DESTDIR)$(PREFIX)/lib/ventus-emu"
