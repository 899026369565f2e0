// Loads the plugin that the argument names, again and again.
#include "plugin.hpp"

#include <dlfcn.h>

#include <memory>
#include <set>

namespace {

void expect(bool holds, const char* what) {
    if (holds) return;
    std::printf("failed: %s\n", what);
    std::exit(1);
}

struct loaded : plugin_calls {
    explicit loaded(const char* file) : plugin_calls(), path(file), handle(dlopen(file, RTLD_NOW)) {
        expect(handle != nullptr, "the plugin loads");
        reinterpret_cast<void (*)(plugin_calls&)>(dlsym(handle, "get_calls"))(*this);
    }
    loaded(const loaded&) = delete;
    ~loaded() {
        dlclose(handle);
#ifndef LINKED
        expect(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plugin unloads");
#endif
    }
    const char* path;
    void* handle;
};

/// Two loads meet by chance 1 time in 4,096, so this allows a few of the 40.
void check_epochs(const char* path) {
    textures_type own;
    const auto texture = own.acquire(7);
    std::set<std::uint32_t> epochs;
    int mistaken = 0;
    for (int load = 0; load != 40; ++load) {
        std::unique_ptr<textures_type> theirs;
        genreg::lease<int> foreign;
        {
            const loaded plugin(path);
            theirs.reset(plugin.make_registry());
            foreign = plugin.acquire(*theirs);
        }
        mistaken += own.status(foreign) != genreg::resolve_status::wrong_epoch;
        epochs.insert(foreign.epoch());
        theirs->begin_epoch(); // and then it is destroyed, with the module that built it gone
    }
    expect(mistaken <= 2 && epochs.size() >= 35 && own.resolve(texture), "each load starts at an epoch of its own");

    const loaded plugin(path);
    for (int round = 0; round != 4200; ++round) {
        auto* const made = new textures_type;
        expect(made->epoch() != own.epoch(), "an epoch that the plugin frees goes back to the host");
        plugin.destroy_registry(made);
    }
}

void check_what_is_left(const char* path) {
    textures_type textures;
    materials_type materials;
    genreg::timeline uploads;
    loaded(path).leave_things(textures, materials, uploads);

    const std::string report = to_string(genreg::diagnose(textures));
    for (const char* part : {"the plugin's pass", "the plugin's name", "plugin.cpp:"})
        expect(report.find(part) < report.size(), part);
    expect(uploads.collect(1) == 2, "the timeline drops the plugin's holders");
    materials.clear();
    expect(textures.collect_all() == 3, "every texture is released");
    for (int reuse = 0; reuse != 40; ++reuse) textures.release(textures.acquire(0)), textures.collect_all();
}

} // namespace

int main(int /*argc*/, char** argv) {
    check_epochs(argv[1]);
    check_what_is_left(argv[1]);
#ifdef LINKED
    textures_type textures;
    const genreg::pass_scope pass("the host's pass");
    loaded(argv[1]).acquire(textures);
    expect(genreg::diagnose(textures).live_leases.at(0).created_by == "the host's pass",
           "the plugin sees the host's pass");
#endif
    std::puts("all held");
}
