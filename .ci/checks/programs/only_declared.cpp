// Compiled twice: once where the texture is only declared, and once with its definition.
#include <genreg/unique_lease.hpp>

struct texture;
struct material {
    genreg::unique_lease<genreg::generational_registry<texture>> plain;
    genreg::unique_lease<genreg::fenced_registry<texture>> fenced;
};
void move_and_destroy(material& given);

#ifndef WITH_THE_DEFINITION

void move_and_destroy(material& given) {
    material first = std::move(given), second;
    second = std::move(first);
}

#else

struct texture {
    int* destroyed;
    ~texture() { ++*destroyed; }
};

int main() {
    int destroyed = 0;
    genreg::generational_registry<texture> plain;
    genreg::fenced_registry<texture> fenced;
    material owner{{plain, plain.acquire(&destroyed)}, {fenced, fenced.acquire(&destroyed)}};
    move_and_destroy(owner);
    fenced.collect_all();
    return destroyed == 2 ? 0 : 1;
}

#endif
