# make            build/sonde; installs nothing
# make run        measure this machine's GPU (SPEC=FILE, ARGS=OPTIONS), or replay an H100's
# make test       the tests that need no GPU, but for those named in SKIP or SLOW
# make test-slow  those in SLOW
# make test-gpu   the checks on a real GPU
# make test-sass  the reader of machine code, against nvdisasm and against known counts
# make test-pytorch --reference, with the PyTorch of PYTHON
# make test-llm   a run driven by a small model under llama.cpp; downloads both
# make test-slurm the example sweep, under a Slurm that it starts on loopback
# make fuzz       a short, seeded run of each fuzzer (FUZZ_RUNS=N, FUZZ_CC=CLANG)
# make soak       10,000 hostile simulated GPUs (SOAK_GPUS=N), on which nothing wrong may be verified
# make bench      host times and the tuner's search, then whole runs and tunings on a real GPU
# make bundle     build/bundle, for a grader's machine; make test-bundle tries it
# make install    under PREFIX (/usr/local) and DESTDIR; make uninstall takes it away
# make dist       the source, as build/sonde-VERSION.tar.gz; make deb makes a Debian package
# make setup      fetch what building needs; run, test and install do this themselves

BUILD ?= build
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define SONDE_VERSION "\(.*\)"/\1/p' agent/common/version.h)
SPEC ?= examples/specs/core.json
TEST_MODEL ?= HuggingFaceTB/SmolLM3-3B
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wformat=2 -Wundef -Wvla -Wwrite-strings
# Clang would give this one for every NAN and INFINITY.
WARNINGS += $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,-Wdouble-promotion)
CUDA_INCLUDE := $(firstword $(foreach home,$(CUDA_HOME) $(CUDA_PATH) /usr/local/cuda build/cuda, \
	$(if $(wildcard $(home)/include/nvrtc.h),$(home)/include)))
# No fused multiply-adds on the host: a replay must round as the recording did, on any machine.
COMPILE_FLAGS := -std=c11 -D_GNU_SOURCE -ffp-contract=off -I. \
	$(addprefix -isystem ,$(CUDA_INCLUDE)) $(WARNINGS)
COMPILE = $(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP
LIBRARIES := -ljansson -lcurl -lpcre2-8 -lz -lm -ldl -pthread

INJECTION := runtime/injection/injection.c
SOURCES := $(filter-out $(INJECTION),$(sort $(wildcard agent/*/*.c llm/*.c runtime/*/*.c)))
TEMPLATES := $(sort $(shell find templates -type f ! -name README.md ! -name "*.pyc"))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded.o $(BUILD)/injection-image.o
LIBRARY_OBJECTS := $(filter-out $(BUILD)/agent/commands/main.o,$(OBJECTS))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(SKIP:%=test/unit/%.c),$(wildcard test/unit/*_test.c)))
SIMULATOR := $(BUILD)/sim/libcuda.so.1 $(BUILD)/sim/stand-in-nvrtc.so $(BUILD)/sim/stand-in-cupti.so \
	$(BUILD)/sim/stand-in-cublas.so
HARNESS_HEADERS := $(wildcard templates/harness/*.h)
CODE_READER := $(BUILD)/test/sass/read_code
LIAR := $(BUILD)/liar/libcuda.so.1
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# A GPU node may have no headers, only binaries that were built elsewhere.
CAN_BUILD = $(shell $(CC) $(COMPILE_FLAGS) -DPCRE2_CODE_UNIT_WIDTH=8 \
	$(addprefix -include ,jansson.h pcre2.h curl/curl.h zlib.h nvrtc.h) -E - </dev/null \
	>/dev/null 2>&1 && echo yes)
BUILD_IF_POSSIBLE = $(if $(CAN_BUILD),$(MAKE) $(JOBS) all $(LIAR) $(SIMULATOR),test -x $(BUILD)/sonde || $(MAKE) all)
ONLY_PREBUILT = $(if $(CAN_BUILD),,$(wildcard $(BUILD)/sonde))

.PHONY: all ready run test test-built test-programs test-gpu test-sass test-pytorch opcodes test-llm test-slurm test-bundle bundle bench setup lint format docs examples clean headers
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-print-directory

all: $(BUILD)/sonde

headers:
	@$(if $(CAN_BUILD),:,echo "Some headers are missing; 'make setup' installs them." >&2; exit 1)

$(BUILD)/sonde: $(OBJECTS)
	@echo "link $@"
	@$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | headers
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) -c -o $@ $<

# The folders are listed so that deleting a template counts as a change.
$(BUILD)/embedded.c: $(TEMPLATES) $(shell find templates -type d) .tools/embed.sh
	@mkdir -p $(@D)
	@sh .tools/embed.sh $(TEMPLATES) >$@

# This library is loaded into the programs that sonde profiles, so it is never built with sanitizers.
$(BUILD)/injection-image.c: $(wildcard runtime/injection/*) .tools/embed-injection.sh
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -s -shared -fPIC -o $(BUILD)/injection.so $(INJECTION) -ldl -pthread
	@sh .tools/embed-injection.sh $(BUILD)/injection.so >$@

$(BUILD)/embedded.o $(BUILD)/injection-image.o: %.o: %.c
	@$(COMPILE) -c -o $@ $<

$(BUILD)/test/unit/%_test: $(BUILD)/test/unit/%_test.o $(LIBRARY_OBJECTS)
	@$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ -lcmocka $(LIBRARIES)

$(CODE_READER): $(CODE_READER).o $(LIBRARY_OBJECTS)
	@$(CC) $(LDFLAGS) $(SANITIZE) -o $@ $^ $(LIBRARIES)

# These are loaded into other programs, so they are never built with sanitizers.
$(BUILD)/sim/libcuda.so.1: $(filter-out test/sim/nvrtc.c test/sim/cublas.c test/sim/cupti.c test/sim/activity.c,$(wildcard test/sim/*.[ch])) $(HARNESS_HEADERS) | headers
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,libcuda.so.1 -o $@ $(filter %.c,$^) -ljansson -lm

$(BUILD)/sim/stand-in-nvrtc.so: test/sim/nvrtc.c | headers
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(BUILD)/sim/stand-in-cupti.so: test/sim/cupti.c test/sim/activity.c $(BUILD)/sim/libcuda.so.1 \
		runtime/gpu/cupti_api.h runtime/injection/activity_api.h
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $(filter-out %.h,$^) -ljansson

$(BUILD)/sim/stand-in-cublas.so: test/sim/cublas.c $(BUILD)/sim/libcuda.so.1
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $^ -ljansson

# The empty library only gives its name to the link; the tests put the real driver under that name.
$(LIAR): test/liar/liar.c | headers
	@mkdir -p $(@D)
	@$(CC) -shared -Wl,-soname,libcuda-real.so -o $@.empty -x c /dev/null
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,libcuda.so.1 -o $@ $< \
		-Wl,--no-as-needed $@.empty -ldl
	@rm $@.empty

setup:
	@bash .tools/setup.sh test build/cuda

ready:
	@$(if $(ONLY_PREBUILT),echo "Building needs 'make setup' here; $(BUILD)/sonde is used as it is." >&2, \
		bash .tools/setup.sh build build/cuda)
	@$(if $(ONLY_PREBUILT),:,$(MAKE) $(JOBS) all)

run: ready
	@$(BUILD)/sonde run $(SPEC) $(ARGS); status=$$?; [ $$status = 3 ] || exit $$status; \
		printf '\nWith no GPU to measure, here is a recording instead.\n' >&2; \
		$(BUILD)/sonde replay examples/h100/transcript.jsonl -o $(BUILD)/recorded-results.json && \
		printf "\nThat was a recording of an H100. '$(BUILD)/sonde doctor' says what this machine lacks.\n" >&2

# A machine with no toolkit gets the NVRTC that was fetched for the build.
INSTALLED = $(DESTDIR)$(PREFIX:~/%=$(HOME)/%)
MANUAL := README.md docs examples templates test/README.md

.PHONY: install uninstall dist deb
install: ready
	@rm -f $(BUILD)/sonde.1 # root may own it
	@sh .tools/manual.sh $(BUILD)/sonde >$(BUILD)/sonde.1
	install -D -m 755 $(BUILD)/sonde "$(INSTALLED)/bin/sonde"
	install -D -m 644 $(BUILD)/sonde.1 "$(INSTALLED)/share/man/man1/sonde.1"
	install -D -m 644 .tools/completion.bash "$(INSTALLED)/share/bash-completion/completions/sonde"
	@rm -rf "$(INSTALLED)/share/doc/sonde" && install -d "$(INSTALLED)/share/doc/sonde"
	tar -c --exclude=sonde-runs $(MANUAL) | (umask 022; tar -x --no-same-owner --no-same-permissions -C "$(INSTALLED)/share/doc/sonde")
	@set -- build/cuda/lib64/libnvrtc*; [ ! -e "$$1" ] || install -v -D -m 644 -t "$(INSTALLED)/lib/sonde" "$$@"

uninstall:
	rm -f "$(INSTALLED)/bin/sonde" "$(INSTALLED)/share/man/man1/sonde.1" \
		"$(INSTALLED)/share/bash-completion/completions/sonde"
	rm -rf "$(INSTALLED)/share/doc/sonde" "$(INSTALLED)/lib/sonde"

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/sonde-$(VERSION).tar.gz --transform 's,^,sonde-$(VERSION)/,' --sort=name \
		--owner=0 --group=0 --exclude=__pycache__ --exclude=.*_cache --exclude=sonde-runs \
		.ci .clang-format .clang-tidy .gitignore .tools Makefile README.md \
		agent docs examples llm runtime templates test

deb:
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	@bash .tools/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

# These four would take 'make test' past five minutes on two cores.
SLOW := test_no_status_changes_when_the_code_is_read test_a_reply_that_is_cut_at_any_byte \
	test_cut_after_every_event_of_a_conversation test_a_model_sees_only_the_techniques

test: setup
	@$(MAKE) $(JOBS) test-programs
	@$(MAKE) test-built

test-programs: all $(UNIT_TESTS) $(SIMULATOR) $(LIAR)

# Test programs lie elsewhere than build/sonde, so they are told where its NVRTC is.
test-built test-slow test-probe-code: export CUDA_HOME := $(abspath $(dir $(CUDA_INCLUDE)))
test-built test-probe-code test-bundle test-sass: export SONDE_CACHE := $(abspath $(BUILD))/test-cache
test-built: test-programs
	@set -e; for program in $(UNIT_TESTS); do $$program; done
	@SONDE_BUILD=$(BUILD) python3 test/run.py e2e $(SKIP:%=-%) $(SLOW:%=-%)

.PHONY: test-slow
test-slow: setup
	@$(MAKE) $(JOBS) all $(SIMULATOR)
	@SONDE_BUILD=$(BUILD) python3 test/run.py e2e $(SLOW)

.PHONY: test-probe-code
test-probe-code: $(BUILD)/test/unit/built_in_code_test
	@$<

test-gpu:
	@$(BUILD_IF_POSSIBLE)
	@SONDE_BUILD=$(BUILD) python3 test/run.py gpu

# PYTHON must have PyTorch.
PYTHON ?= python3
test-pytorch:
	@$(MAKE) $(JOBS) all $(SIMULATOR)
	@SONDE_BUILD=$(BUILD) $(PYTHON) test/run.py pytorch

# Each major version of the MCP client gets a folder of its own.
CLIENTS := build/python-clients
$(CLIENTS)/installed:
	python3 -m pip install --quiet --no-compile --upgrade --target $(CLIENTS)/mcp-1 mcp==1.30.0
	python3 -m pip install --quiet --no-compile --upgrade --target $(CLIENTS)/mcp-2 mcp==2.4.1 openai==3.76.1 anthropic==2.25.0
	@touch $@

.PHONY: test-clients
test-clients: $(CLIENTS)/installed
	@$(MAKE) $(JOBS) all $(SIMULATOR)
	@SONDE_BUILD=$(BUILD) PYTHONPATH=$(CLIENTS)/mcp-2 python3 test/run.py clients
	@SONDE_BUILD=$(BUILD) PYTHONPATH=$(CLIENTS)/mcp-1 python3 test/run.py clients OfficialClient

test-sass: setup
	@$(MAKE) $(JOBS) $(CODE_READER)
	@CUDA_HOME=$(abspath $(dir $(CUDA_INCLUDE))) SONDE_BUILD=$(BUILD) python3 test/run.py sass

test-llm: setup
	@$(MAKE) $(JOBS) test-programs
	@bash .tools/setup-llm.sh build/llama $(TEST_MODEL)
	@SONDE_BUILD=$(BUILD) LLAMA_SERVER=build/llama/llama-server \
		LLAMA_MODEL=build/llama/$(notdir $(TEST_MODEL)).gguf python3 test/run.py llm

test-slurm:
	@bash .tools/setup.sh slurm build/cuda
	@$(MAKE) $(JOBS) test-programs
	@SONDE_BUILD=$(BUILD) python3 test/run.py slurm

# Built against the oldest CUDA that sonde supports, whatever this machine has.
OLD_CUDA := build/cuda-12.4
OLD_MAKE = CUDA_HOME=$(abspath $(OLD_CUDA)) $(MAKE) $(JOBS) BUILD=$(OLD_CUDA)/build

bundle:
	@bash .tools/setup.sh bundle $(OLD_CUDA)
	@$(OLD_MAKE) all
	@bash .tools/bundle.sh $(OLD_CUDA)/build/sonde $(OLD_CUDA) build/bundle

test-bundle: setup bundle
	@$(MAKE) $(JOBS) $(SIMULATOR)
	@$(OLD_MAKE) $(OLD_CUDA)/build/test/unit/templates_test
	@SONDE_NVRTC=$(OLD_CUDA)/lib64/libnvrtc.so.12 $(OLD_CUDA)/build/test/unit/templates_test
	@SONDE_BUILD=$(BUILD) python3 test/run.py bundle

# A benchmark that misses its limit does not hide those after it.
bench:
	@$(BUILD_IF_POSSIBLE)
	@status=0; for name in bench bench_catalogue bench_compare bench_reader bench_search bench_tuner; do \
		SONDE_BUILD=$(BUILD) python3 test/$$name.py || status=1; \
	done; exit $$status

SOAK_GPUS ?= 10000

.PHONY: soak
soak: setup
	@$(MAKE) $(JOBS) all $(SIMULATOR)
	@SONDE_BUILD=$(BUILD) python3 test/soak.py $(SOAK_GPUS)

# A fixed seed and count, so that a run does not depend on the machine's speed.
FUZZ_CC ?= clang
FUZZ_TARGETS ?= $(patsubst test/fuzz/%_fuzz.c,%,$(wildcard test/fuzz/*_fuzz.c))
FUZZ_RUNS_report := 4000
FUZZ_RUNS_reply := 4000
FUZZ_RUNS_launch := 1500
FUZZ_RUNS_tuning := 2000
FUZZ_RUNS_optimization := 1500
FUZZ_RUNS_spec := 30000
FUZZ_RUNS_transcript := 2000
FUZZ_SEEDS_spec := $(wildcard examples/specs/*.json)
FUZZ_SEEDS_tuning := $(wildcard examples/tuning/*.json test/fixtures/tuning/*.json*)
FUZZ_SEEDS_optimization := test/fixtures/optimization/format-1.jsonl
FUZZ_SEEDS_transcript := test/fixtures/format-1/transcript.jsonl
# Loops over an empty array add 0 to NULL, which Clang's pointer-overflow check counts as a fault.
FUZZ_SANITIZE := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=pointer-overflow \
	-fno-sanitize-recover=all

.PHONY: fuzz
fuzz:
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS='-O1 -g1' WARNINGS= \
		SANITIZE='$(FUZZ_SANITIZE)' $(FUZZ_TARGETS:%=fuzz-run-%)

$(BUILD)/test/fuzz/%_fuzz: $(BUILD)/test/fuzz/%_fuzz.o $(BUILD)/test/fuzz/fuzz.o $(LIBRARY_OBJECTS)
	@$(CC) $(LDFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

# Each run starts from the seeds alone, whatever the last one found.
fuzz-run-%: $(BUILD)/test/fuzz/%_fuzz
	@rm -rf $(BUILD)/corpus/$* && mkdir -p $(BUILD)/corpus/$*
	@cp $(wildcard test/fuzz/seeds/$*/*) $(FUZZ_SEEDS_$*) $(BUILD)/corpus/$*
	@$< -seed=1 -runs=$(or $(FUZZ_RUNS),$(FUZZ_RUNS_$*),1000) -reload=0 -timeout=20 \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* >$(BUILD)/$*.log 2>&1 \
		|| { grep -v '^#[0-9]*	' $(BUILD)/$*.log >&2; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

-include $(wildcard $(BUILD)/test/fuzz/*.d)

C_FILES = $(SOURCES) $(INJECTION) $(wildcard test/*/*.c)
FORMATTED = $(C_FILES) $(wildcard agent/*/*.h llm/*.h runtime/*/*.h test/*/*.h) $(HARNESS_HEADERS)

# Huge pages make the analyzer a tenth faster.
lint: export GLIBC_TUNABLES := glibc.malloc.hugetlb=1
lint:
	bash .tools/check-layers.sh
	clang-format$(CLANG_VERSION) --dry-run --Werror $(FORMATTED)
	printf '%s\n' $(C_FILES) | xargs -P $$(nproc) -I{} clang-tidy$(CLANG_VERSION) --quiet {} -- $(COMPILE_FLAGS) 2>&1 \
		| { ! grep -vE '^([0-9]| warnings? generated\.)*$$'; }
	shellcheck .ci/run .tools/*.*sh examples/harness/run.sh examples/pytorch/lora/run.sh examples/slurm/sweep.sbatch
	ruff check --config test/ruff.toml test .tools templates examples
	ruff format --config test/ruff.toml --check test .tools templates examples
	mypy --strict .tools
	mypy --strict --ignore-missing-imports --no-site-packages templates/pytorch
	mypy --strict --ignore-missing-imports --no-site-packages --allow-subclassing-any --explicit-package-bases examples/pytorch

docs: all
	$(BUILD)/sonde list --json | python3 .tools/reference.py >docs/reference.md

opcodes:
	@mkdir -p $(BUILD)
	python3 .tools/opcodes.py >$(BUILD)/opcodes.json
	mv $(BUILD)/opcodes.json templates/sass/opcodes.json

# The recordings stay as they are; what is worked out from them is written again.
examples: all
	@set -e; for example in $(dir $(wildcard examples/*/transcript.jsonl)); do \
		rm -rf $(BUILD)/replayed; \
		$(BUILD)/sonde replay -q $$example --run-dir $(BUILD)/replayed -o $$example/results.json || [ $$? = 1 ]; \
		cp $(BUILD)/replayed/evidence.json $$example; \
		[ $$example != examples/h100/ ] || cp $(BUILD)/replayed/chip.svg docs; \
	done

format:
	clang-format$(CLANG_VERSION) -i $(FORMATTED)
	ruff format --config test/ruff.toml test .tools templates examples

clean:
	rm -rf $(filter-out build/cuda% build/llama,$(wildcard build/*))

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(CODE_READER).d
