#pragma once

#include <cstddef>

// A libcupti for a machine with no GPU. The program makes the records, as a GPU would; walking a buffer and
// naming calls is left to the real library.
namespace fake_cupti {

// It is kept only if its kind is enabled.
void emit(const void* record, size_t size);

// Tells the subscriber, if it asked.
void synchronised();
void reset_device();

void drop(size_t records);
void fail_to_enable(int kind);
void pretend_version(unsigned version);

// Kinds that are enabled, and whether NVTX was handed over.
int enabled_kinds();
bool has_nvtx();

}  // namespace fake_cupti
