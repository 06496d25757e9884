#pragma once

#include "base/json_text.h"
#include "model/table.h"
#include "tensor/compare/divergence.h"

namespace accelscope {

// The dump must have its statistics.
Table tensor_table(const Dump& dump);
Table compared_table(const DumpComparison& comparison);
Table unmatched_table(const DumpComparison& comparison);
Table table_of(std::span<const Problem> problems);

// Rows as an array of objects, in which shapes are arrays and verdicts are true or false.
std::string json_rows(const Table& table);

// With the members that say which call it is.
JsonObjectWriter json_call(const DumpedCall& call);

}  // namespace accelscope
