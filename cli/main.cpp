#include "cli/cli.h"

int main(int argc, char** argv) { return intarsia::cli::execute({argv + 1, argv + argc}); }
