// The messages that code generation adds to a stream. codegen.go gives their fields.
#pragma once

#include "../stream.h"

namespace {

constexpr Message CodegenStarts{64}, MachineNode{65};

} // namespace
