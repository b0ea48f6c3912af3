// A command's outputs, taken together.
#pragma once

#include "app/options.h"
#include "app/output_file.h"

// Fills `files`, and says whether all can be written without harm to the input or to each other. Changes no file.
bool files_check(const Options *options, OutputFile files[OUTPUT_COUNT], Error *error);
