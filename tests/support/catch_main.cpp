// Catch2 v2's main, compiled here because the packaged one links only with its own compiler.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
