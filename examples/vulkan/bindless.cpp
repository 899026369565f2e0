// Bindless textures and hot reload. A lease's slot is its index in the descriptor table. A texture is reloaded
// while two frames that use it are held in flight, and each frame writes down the version that it saw.
#include "plumbing/logical_device.hpp"

#include "bindless.spv.h"

#include <genreg/unique_lease.hpp>

#include <iostream>

namespace {

constexpr std::uint32_t table_size = 8; // live textures, and those that wait for a fence
constexpr std::uint32_t frame_count = 8, fallback_value = 1000;
constexpr vk::Format format = vk::Format::eR32Uint;

struct texture {
    logical_device::owned_image image;
    vk::raii::ImageView view;
};

/// One descriptor set for good: the results, and an array whose unused entries may change while frames run.
class descriptor_table {
public:
    descriptor_table(const logical_device& device, vk::Buffer results)
        : device_(device.handle), layout_(make_layout()), pool_(make_pool()),
          set_(device_.allocateDescriptorSets({*pool_, *layout_}).front().release()) {
        const vk::DescriptorBufferInfo info(results, 0, VK_WHOLE_SIZE);
        device_.updateDescriptorSets(vk::WriteDescriptorSet(set_, 0, 0, vk::DescriptorType::eStorageBuffer, {}, info),
                                     {});
    }
    void write(std::uint32_t slot, vk::ImageView view) const {
        const vk::DescriptorImageInfo info({}, view, vk::ImageLayout::eGeneral);
        device_.updateDescriptorSets(vk::WriteDescriptorSet(set_, 1, slot, vk::DescriptorType::eStorageImage, info),
                                     {});
    }
    [[nodiscard]] const vk::DescriptorSetLayout& layout() const { return *layout_; }
    [[nodiscard]] vk::DescriptorSet set() const { return set_; }
    vk::ImageView fallback;

private:
    [[nodiscard]] vk::raii::DescriptorSetLayout make_layout() const {
        using flag = vk::DescriptorBindingFlagBits;
        const std::array<vk::DescriptorSetLayoutBinding, 2> bindings{
            {{0, vk::DescriptorType::eStorageBuffer, 1, vk::ShaderStageFlagBits::eCompute},
             {1, vk::DescriptorType::eStorageImage, table_size, vk::ShaderStageFlagBits::eCompute}}};
        const std::array<vk::DescriptorBindingFlags, 2> flags{
            {{}, flag::ePartiallyBound | flag::eUpdateAfterBind | flag::eUpdateUnusedWhilePending}};
        const vk::DescriptorSetLayoutBindingFlagsCreateInfo indexing(flags);
        return {device_,
                vk::DescriptorSetLayoutCreateInfo(vk::DescriptorSetLayoutCreateFlagBits::eUpdateAfterBindPool, bindings)
                    .setPNext(&indexing)};
    }
    [[nodiscard]] vk::raii::DescriptorPool make_pool() const {
        const std::array<vk::DescriptorPoolSize, 2> sizes{
            {{vk::DescriptorType::eStorageBuffer, 1}, {vk::DescriptorType::eStorageImage, table_size}}};
        return {device_, {vk::DescriptorPoolCreateFlagBits::eUpdateAfterBind, 1, sizes}};
    }
    const vk::raii::Device& device_;
    vk::raii::DescriptorSetLayout layout_;
    vk::raii::DescriptorPool pool_;
    vk::DescriptorSet set_;
};

/// No descriptor ever names a destroyed texture. The fallback itself goes only with the registry.
struct clears_descriptor {
    descriptor_table* table = nullptr;
    void operator()(texture& /*unused*/, genreg::lease<texture> dead) const {
        if (dead.slot() == 0) table->fallback = nullptr;
        if (table->fallback) table->write(dead.slot(), table->fallback);
    }
};
using texture_registry = genreg::fenced_registry<texture, clears_descriptor>;

logical_device open_device(const instance& vulkan) {
    const auto chain =
        vulkan.physical().getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan12Features>();
    using indexing = vk::PhysicalDeviceVulkan12Features;
    indexing wanted;
    bool has_all = chain.get().features.shaderStorageImageArrayDynamicIndexing != 0;
    for (const auto feature : {&indexing::runtimeDescriptorArray, &indexing::descriptorBindingPartiallyBound,
                               &indexing::descriptorBindingUpdateUnusedWhilePending,
                               &indexing::descriptorBindingStorageImageUpdateAfterBind}) {
        has_all = has_all && chain.get<indexing>().*feature != 0;
        wanted.*feature = VK_TRUE;
    }
    if (!has_all)
        throw std::runtime_error("this program needs descriptor indexing, which " + vulkan.name() +
                                 " does not have. Debian 12's lavapipe lacks it; a newer Mesa's has it.");
    return logical_device(vulkan.physical(), wanted,
                          vk::PhysicalDeviceFeatures().setShaderStorageImageArrayDynamicIndexing(VK_TRUE));
}

class application {
public:
    explicit application(const instance& vulkan) : device_(open_device(vulkan)) {}
    application(const application&) = delete;
    application& operator=(const application&) = delete;
    ~application() { finish(); }

    /// Whether each frame saw what it was recorded with.
    bool run() {
        std::vector<std::uint32_t> expected(2);
        genreg::lease<texture> first_version;
        for (std::uint32_t frame = 1; frame <= frame_count; ++frame) {
            begin_frame(frame);
            if (frame == 1) table_.fallback = *textures_.resolve(load(fallback_value))->view; // so it has slot 0
            if (frame == 1 || frame == 3) albedo_ = {textures_, load(++version_)};            // the whole of a reload
            if (frame == 1) first_version = albedo_.get();

            // A null lease reads the fallback. So does the first version's slot, once its deleter has run.
            draw(frame, albedo_.get(), frame == frame_count ? first_version : genreg::lease<texture>{});
            expected.insert(expected.end(), {version_, fallback_value});
            std::cout << "frame " << frame << " recorded with version " << version_ << " in slot "
                      << albedo_.get().slot() << "; the GPU has finished frame " << device_.timeline.getCounterValue()
                      << '\n';
        }
        finish();
        const auto* const seen = static_cast<const std::uint32_t*>(results_.bytes);
        for (std::size_t frame = 1; frame <= frame_count; ++frame)
            std::cout << "frame " << frame << " saw version " << seen[frame * 2]
                      << (seen[frame * 2 + 1] == fallback_value ? ", and the fallback\n" : ", and NOT the fallback\n");
        return std::equal(expected.begin() + 2, expected.end(), seen + 2);
    }

private:
    /// The gate holds the two frames before this one in flight.
    void begin_frame(std::uint64_t frame) {
        const std::uint64_t completed = frame > 3 ? frame - 3 : 0;
        device_.open_gate(completed);
        device_.wait_for({*device_.timeline, completed});
        textures_.begin_frame(frame);
        textures_.collect(completed);
        commands_.push_back(device_.make_commands());
        commands_.back().begin({});
    }
    genreg::lease<texture> load(std::uint32_t value) {
        auto image = device_.make_image(format, 1, 1);
        logical_device::discard(commands_.back(), *image.handle);
        commands_.back().clearColorImage(*image.handle, vk::ImageLayout::eGeneral,
                                         vk::ClearColorValue(std::array{value, 0U, 0U, 0U}),
                                         logical_device::whole_image);
        auto view = device_.make_view(*image.handle, format);
        const auto made = textures_.acquire(std::move(image), std::move(view));
        table_.write(made.slot(), *textures_.resolve(made)->view);
        return made;
    }
    void draw(std::uint32_t frame, genreg::lease<texture> first, genreg::lease<texture> second) {
        const vk::raii::CommandBuffer& commands = commands_.back();
        logical_device::full_barrier(commands);
        commands.bindPipeline(vk::PipelineBindPoint::eCompute, *pipeline_);
        commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *layout_, 0, table_.set(), {});
        commands.pushConstants<std::uint32_t>(*layout_, vk::ShaderStageFlagBits::eCompute, 0,
                                              {frame, first.slot(), second.slot()});
        commands.dispatch(1, 1, 1);
        logical_device::full_barrier(commands);
        commands.end();
        device_.submit(*commands, {*device_.gate, frame}, {*device_.timeline, frame});
    }
    void finish() {
        device_.open_gate(frame_count);
        static_cast<void>(
            device_.handle.getDispatcher()->vkDeviceWaitIdle(static_cast<VkDevice>(*device_.handle))); // never throws
    }

    static constexpr vk::PushConstantRange constants{vk::ShaderStageFlagBits::eCompute, 0, 3 * sizeof(std::uint32_t)};
    logical_device device_;
    logical_device::mapped_buffer results_ =
        device_.make_buffer(sizeof(std::uint32_t) * 2 * (frame_count + 1), vk::BufferUsageFlagBits::eStorageBuffer);
    descriptor_table table_{device_, *results_.handle};
    vk::raii::PipelineLayout layout_{device_.handle, {{}, table_.layout(), constants}};
    vk::raii::Pipeline pipeline_ = device_.make_pipeline(bindless_spv, *layout_);
    std::vector<vk::raii::CommandBuffer> commands_;
    texture_registry textures_{{.max_slots = table_size, .deleter = {&table_}}};
    genreg::unique_lease<texture_registry> albedo_; // the asset: users hold this, and never its slot
    std::uint32_t version_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
    if (argc != 1 && (argc != 3 || argv[1] != std::string_view("--device"))) {
        std::cout << "usage: genreg_bindless [--device NUMBER-OR-NAME]\n";
        return argv[1] == std::string_view("--help") ? 0 : 1;
    }
    const auto vulkan = instance::open({.device = argc == 3 ? argv[2] : "", .validate = true});
    std::cout << "device: " << vulkan->name() << '\n';
    const bool right = application(*vulkan).run();
    std::cout << "validation messages: " << instance::messages << '\n';
    return right && instance::messages == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "genreg_bindless: " << error.what() << '\n';
    return 1;
}
