# CMake and Ninja do the building; this file names the things that people ask for.
BUILD ?= build
WERROR ?= OFF
JOBS ?= $(shell nproc)

# $(call build,FOLDER,CMAKE_OPTIONS,TARGETS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DACCELSCOPE_WERROR=$(WERROR) $(2) >/dev/null && \
        cmake --build $(1) -j $(JOBS) --target $(3)

.PHONY: all demo test lint format docs bench clean

all:
	@scripts/install-packages build
	@$(call build,$(BUILD),,accelscope make-example)

demo: all
	@$(BUILD)/make-example $(BUILD)/example
	@printf '\nThe job in %s is made up, with a slow rank and other faults planted in it.\n\n' $(BUILD)/example
	$(BUILD)/accelscope report $(BUILD)/example
	@printf '\nNext, try: %s sql %s\n' $(BUILD)/accelscope $(BUILD)/example

test:
	@scripts/install-packages build test
	@$(call build,$(BUILD),-DACCELSCOPE_TESTS=ON,all)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

lint:
	@scripts/install-packages build test lint
	@$(call build,$(BUILD),-DACCELSCOPE_TESTS=ON,build.ninja)
	scripts/lint $(BUILD)

format:
	@scripts/install-packages lint
	git ls-files -co --exclude-standard '*.cpp' '*.h' | xargs clang-format-19 -i

docs: all
	scripts/table-reference $(BUILD)/accelscope > docs/tables.md

bench: all
	@$(call build,$(BUILD),,benchmark)
	$(BUILD)/benchmark $(BUILD)/accelscope $(BENCH)

clean:
	rm -rf $(BUILD) $(BUILD)-*
