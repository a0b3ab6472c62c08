# The C libraries. `make -C capi install PREFIX=DIR` builds and installs them; docs/libraries.md describes them.

PREFIX ?= /usr/local
PROFILE ?= release
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),../target))
BUILT := $(TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
STAGE := $(TARGET)/capi-check
WARNINGS := -Wall -Wextra -Werror
LIB := $(DESTDIR)$(PREFIX)/lib
CBINDGEN := $(TARGET)/tools/bin/cbindgen
GENERATE_HEADER := $(CBINDGEN) --quiet --config lockstep/cbindgen.toml lockstep/src/lib.rs

.PHONY: libraries install header lint check

libraries:
	cargo build --locked --profile $(PROFILE) --workspace
	$(CXX) -std=c++17 -O2 $(WARNINGS) -shared -fPIC -Iinclude gvmref/gvmref.cpp -o "$(BUILT)/libgvmref.so" \
	    -L"$(BUILT)" -lventus_lockstep '-Wl,-rpath,$$ORIGIN'

# The two libraries that stand in for upstream's keep out of the usual path, where they could do so by accident.
install: libraries
	install -d "$(LIB)/ventus-emu" "$(DESTDIR)$(PREFIX)/include"
	install -m 644 include/* "$(DESTDIR)$(PREFIX)/include"
	install "$(BUILT)/libventus_lockstep.so" "$(LIB)"
	install "$(BUILT)/libgvmref.so" "$(BUILT)/libventus_driver.so" "$(LIB)/ventus-emu"
	ln -sf ../libventus_lockstep.so "$(LIB)/ventus-emu/"
	ln -sf libventus_driver.so "$(LIB)/ventus-emu/libspike_driver.so"

# Debian's is too old for this edition of Rust.
$(CBINDGEN):
	cargo install --quiet --locked --debug --root "$(TARGET)/tools" cbindgen@0.29.2

header: $(CBINDGEN)
	$(GENERATE_HEADER) --output include/ventus_lockstep.h

lint: $(CBINDGEN)
	$(GENERATE_HEADER) | diff include/ventus_lockstep.h -
	cppcheck --quiet --error-exitcode=1 --enable=warning,portability,performance --inline-suppr -Iinclude -Igvmref gvmref tests
	shellcheck tests/run

check: lint
	$(MAKE) install PROFILE=dev PREFIX="$(STAGE)" DESTDIR=
	tests/run "$(STAGE)" "$(TARGET)/debug/ventus-emu"
