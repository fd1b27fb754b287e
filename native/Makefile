# The C core without Python or Blender.
#   make test                                  builds and runs tests/test_*.c
#   make test SANITIZE=address,undefined       the same under sanitizers
#   make test CC=... EMULATOR=qemu-aarch64     the same for another processor
#   make module                                rebuilds the extension in place, file by file
# Tests that trace rays load the Embree library named by the environment's PRELIGHT_EMBREE.
# tests/test_embree.c runs only if PRELIGHT_EMBREE_INCLUDE names the folder that holds embree4/.

PYTHON ?= python3
PYTHON_INCLUDE ?= $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")
BUILD ?= ../build/native$(if $(SANITIZE),-sanitized)
CFLAGS += -std=c17 -O3 -g -fno-math-errno -fno-trapping-math -fPIC -fvisibility=hidden
CFLAGS += -Wall -Wextra -Werror -I. -MMD
CFLAGS += $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LDLIBS += -lm -ldl -lpthread

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
CORE := $(call objects,$(filter-out python/% tests/%,$(wildcard */*.c)))
BINDING := $(call objects,$(wildcard python/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/test_*.c))
TESTS := $(if $(PRELIGHT_EMBREE_INCLUDE),$(TESTS),$(filter-out %/test_embree,$(TESTS)))
MODULE := ../addon/prelight/core/_native.abi3.so

.PHONY: test module
.SECONDARY:

test: $(TESTS)
	set -e; for test in $^; do $(EMULATOR) $$test; done

module: $(MODULE)

$(MODULE): $(CORE) $(BINDING)
	$(CC) $(CFLAGS) -shared $^ $(LDLIBS) -o $@

$(BINDING): CFLAGS += -DPy_LIMITED_API=0x030B0000 -isystem $(PYTHON_INCLUDE)

$(BUILD)/tests/test_embree.o: CFLAGS += -isystem $(PRELIGHT_EMBREE_INCLUDE)

$(TESTS): %: %.o $(CORE)
	$(CC) $(CFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

-include $(wildcard $(BUILD)/*/*.d)
