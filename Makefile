# CMake and Ninja do the building; this file names the things that people ask for.
BUILD ?= build
WERROR ?= OFF
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 120
ARCH ?= $(shell uname -m)
PYTHON_VERSION ?= $(shell python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
comma := ,

# $(call build,FOLDER,CMAKE_OPTIONS,TARGETS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DACCELSCOPE_WERROR=$(WERROR) $(2) >/dev/null && \
        cmake --build $(1) -j $(JOBS) --target $(3)

.PHONY: all deb check-deb tarball wheel aarch64 demo test sanitized test-sanitized fuzz lint lint-quick tidy format docs ptx gpu-bundle gpu-check bench clean

all:
	@scripts/install-packages build
	@$(call build,$(BUILD),,accelscope make-example python-package)

deb: all
	@scripts/install-packages package
	cpack --config $(BUILD)/CPackConfig.cmake

check-deb: deb
	@scripts/install-packages clean-root
	scripts/check-deb $(BUILD)

EMULATOR := $(if $(filter $(ARCH),$(shell uname -m)),,emulator)

# These two run on any system with glibc 2.28. They share a build folder, which the wheel leaves set to SKBUILD.
tarball:
	@scripts/install-packages build $(EMULATOR)
	@toolchain=$$(scripts/portable-libraries $(ARCH))/toolchain.cmake && \
	  $(call build,$(BUILD)-$(ARCH),-USKBUILD -DCMAKE_TOOLCHAIN_FILE=$$toolchain,accelscope accelscope_dump)
	cpack --config $(BUILD)-$(ARCH)/CPackConfig.cmake -B $(abspath $(BUILD))

wheel:
	@scripts/install-packages build $(EMULATOR)
	WERROR=$(WERROR) scripts/make-wheel $(PYTHON_VERSION) $(BUILD) $(ARCH)

aarch64: all
	@$(MAKE) --no-print-directory tarball ARCH=aarch64
	@$(call build,$(BUILD)-aarch64,-DACCELSCOPE_TESTS=ON,tests)
	@$(MAKE) --no-print-directory wheel ARCH=aarch64
	scripts/check-aarch64 $(BUILD) $(PYTHON_VERSION)

demo: all
	@$(BUILD)/make-example $(BUILD)/example
	@printf '\nThe job in %s is made up, with a slow rank and other faults planted in it.\n\n' $(BUILD)/example
	$(BUILD)/accelscope report $(BUILD)/example
	@scripts/offer-viewer $(BUILD)

test:
	@scripts/install-packages build test
	@$(call build,$(BUILD),-DACCELSCOPE_TESTS=ON,all)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	scripts/test-with-runtimes $(BUILD)
	cd ui && ACCELSCOPE=$(abspath $(BUILD))/accelscope npx playwright test

# One release of CUPTI is enough: the two differ in their records, not in their threads.
THREADED_TESTS := Parallel|^Record(Devices)?[.]|RecordCuda.*13

sanitized:
	@$(call build,$(BUILD)-asan,-DACCELSCOPE_TESTS=ON -DACCELSCOPE_SANITIZE=address$(comma)undefined,all)
	@$(call build,$(BUILD)-tsan,-DACCELSCOPE_TESTS=ON -DACCELSCOPE_SANITIZE=thread,all)

# TSan cannot place its shadow memory on kernels that randomise addresses widely, hence setarch.
test-sanitized:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory sanitized
	ctest --test-dir $(BUILD)-asan -j $(JOBS) --output-on-failure
	setarch -R ctest --test-dir $(BUILD)-tsan -j $(JOBS) --output-on-failure -R '$(THREADED_TESTS)'

fuzz:
	@scripts/install-packages build fuzz
	@$(call build,$(BUILD)-fuzz,-DCMAKE_CXX_COMPILER=clang++-19 \
	  -DACCELSCOPE_SANITIZE=fuzzer-no-link$(comma)address$(comma)undefined,fuzzer)
	fuzz/run $(BUILD)-fuzz $(FUZZ_SECONDS) $(FUZZ)

lint: lint-quick tidy

lint-quick tidy:
	@scripts/install-packages build test lint
	@$(call build,$(BUILD),-DACCELSCOPE_TESTS=ON,accelscope_assets)
	scripts/$(@:-quick=) $(BUILD)

format:
	@scripts/install-packages lint
	git ls-files -co --exclude-standard '*.cpp' '*.h' '*.hpp' '*.cu' | xargs clang-format-19 -i
	[ ! -d ui/node_modules ] || (cd ui && npx prettier --write --log-level warn .)
	"$$(scripts/conda-env ruff)/bin/ruff" format --quiet

docs: all
	scripts/table-reference $(BUILD)/accelscope > docs/tables.md

ptx:
	scripts/ptx write

gpu-bundle: all
	@scripts/gpu-bundle $(BUILD)

# A bundle that was brought to a machine with no build is used as it is.
gpu-check: $(if $(wildcard $(BUILD)/CMakeCache.txt),gpu-bundle,$(if $(wildcard $(BUILD)/gpu-bundle),,gpu-bundle))
	@$(BUILD)/gpu-bundle/gpu-check

bench: all
	@scripts/install-packages test bench
	@$(call build,$(BUILD),-DACCELSCOPE_TESTS=ON,baseline simulated-cores fakes)
	bench/run $(BUILD) $(BENCH)

clean:
	rm -rf $(BUILD) $(BUILD)-*
