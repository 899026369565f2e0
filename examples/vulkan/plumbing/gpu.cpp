#include "device.hpp"

#include <cstring>

namespace {

auto may_lose_the_device(auto call) try { return call(); } catch (const vk::DeviceLostError&) {
    throw device_lost();
}

vk::BufferImageCopy whole(extent size) {
    return {0, 0, 0, {vk::ImageAspectFlagBits::eColor, 0, 0, 1}, {}, {size.width, size.height, 1}};
}

} // namespace

gpu::gpu(gpu_options options, extent window)
    : options_(std::move(options)), window_(window), instance_(instance::open(options_)),
      device_(std::make_unique<device>(instance_->physical(), window)) {}

gpu::~gpu() = default;

std::string gpu::name() const { return instance_->name(); }
int gpu::validation_messages() { return instance::messages; }

std::uint64_t gpu::wait_for_room(std::uint64_t frame) {
    const std::uint64_t oldest = frame > frames_in_flight ? frame - frames_in_flight : 0;
    may_lose_the_device([&] { device_->wait_for({*device_->timeline, oldest}); });
    return options_.ignore_the_fence ? frame : oldest;
}

void gpu::begin_commands(std::uint64_t frame) {
    device_->recording = static_cast<std::size_t>(frame % frames_in_flight);
    device_->frames[device_->recording].descriptors.reset();
    device_->commands().begin({vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
}

void gpu::submit_and_signal(std::uint64_t frame) {
    may_lose_the_device([&] {
        device_->commands().end();
        device_->open_gate(device_->submitted);
        device_->submit(*device_->commands(), {*device_->gate, options_.hold_frames ? frame : 0},
                        {*device_->timeline, frame});
    });
    device_->submitted = frame;
}

void gpu::wait_idle() {
    may_lose_the_device([&] {
        device_->open_gate(device_->submitted);
        device_->handle.waitIdle();
    });
}
void gpu::wait_idle_or_lost() {
    try {
        wait_idle();
    } catch (const device_lost&) {
        return;
    }
}

void gpu::replace_device() {
    device_ = may_lose_the_device([&] { return std::make_unique<device>(instance_->physical(), window_); });
}

image gpu::create_image(extent size) {
    auto made = device_->make_image(device::format, size.width, size.height);
    ++images_made;
    return {static_cast<VkImage>(made.handle.release()), static_cast<VkDeviceMemory>(made.memory.release())};
}
image_view gpu::create_view(const image& of) {
    return {static_cast<VkImageView>(device_->make_view(vk::Image(of.handle), device::format).release()), of.handle};
}
staging_buffer gpu::create_upload(std::span<const std::uint32_t> pixels, const image_view& target, extent size) {
    auto buffer = device_->make_buffer(pixels.size_bytes(), vk::BufferUsageFlagBits::eTransferSrc);
    std::memcpy(buffer.bytes, pixels.data(), pixels.size_bytes());
    vk::raii::CommandBuffer commands = device_->make_commands();
    commands.begin({vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    device::discard(commands, vk::Image(target.of));
    commands.copyBufferToImage(*buffer.handle, vk::Image(target.of), vk::ImageLayout::eGeneral, whole(size));
    device::full_barrier(commands);
    commands.end();
    return {static_cast<VkBuffer>(buffer.handle.release()), static_cast<VkDeviceMemory>(buffer.memory.release()),
            static_cast<VkCommandBuffer>(commands.release())};
}

void gpu::destroy(image& unused) noexcept {
    device_->with_dispatcher([&](vk::Device raw, const auto& calls) {
        raw.destroyImage(vk::Image(unused.handle), nullptr, calls);
        raw.freeMemory(vk::DeviceMemory(unused.memory), nullptr, calls);
    });
    ++images_destroyed;
}
void gpu::destroy(image_view& unused) noexcept {
    device_->with_dispatcher(
        [&](vk::Device raw, const auto& calls) { raw.destroyImageView(vk::ImageView(unused.handle), nullptr, calls); });
}
void gpu::destroy(staging_buffer& unused) noexcept {
    device_->with_dispatcher([&](vk::Device raw, const auto& calls) {
        raw.freeCommandBuffers(*device_->pool, vk::CommandBuffer(unused.commands), calls);
        raw.destroyBuffer(vk::Buffer(unused.handle), nullptr, calls);
        raw.freeMemory(vk::DeviceMemory(unused.memory), nullptr, calls);
    });
}

std::uint64_t gpu::next_upload() const { return device_->uploaded + 1; }
void gpu::submit_upload(const staging_buffer& upload) {
    may_lose_the_device([&] {
        device_->submit(vk::CommandBuffer(upload.commands), {*device_->gate, 0}, {*device_->uploads, next_upload()});
    });
    ++device_->uploaded;
}
std::uint64_t gpu::completed_upload() const {
    return may_lose_the_device([&] { return device_->uploads.getCounterValue(); });
}

const image_view& gpu::output() const { return device_->output->handles; }
void gpu::resize_output(extent size) {
    device_->output = std::make_unique<device::swapchain>(*device_, window_ = size);
}

void gpu::discard(const image_view& target) { device::discard(device_->commands(), vk::Image(target.of)); }

// Every image stays in the general layout on one queue, so a pass's barriers merge into a global one.
void gpu::barriers(const std::vector<render_graph::barrier>& needed) {
    if (needed.empty()) return;
    vk::MemoryBarrier merged; // write-after-read needs only the order, and no access
    for (const render_graph::barrier& each : needed) {
        if (each.kind == render_graph::hazard::write_after_read) continue;
        merged.srcAccessMask = vk::AccessFlagBits::eShaderWrite;
        merged.dstAccessMask |= each.kind == render_graph::hazard::read_after_write ? vk::AccessFlagBits::eShaderRead
                                                                                    : vk::AccessFlagBits::eShaderWrite;
    }
    device_->commands().pipelineBarrier(vk::PipelineStageFlagBits::eComputeShader,
                                        vk::PipelineStageFlagBits::eComputeShader, {}, merged, {}, {});
}

void gpu::dispatch(shader program, std::initializer_list<const image_view*> images, std::uint32_t parameter) {
    const vk::DescriptorSetAllocateInfo one_set(*device_->frames[device_->recording].descriptors, *device_->set_layout);
    const vk::DescriptorSet set =
        device_->handle.allocateDescriptorSets(one_set).front().release(); // the pool frees it
    std::uint32_t binding = 0;
    for (const image_view* each : images) {
        const vk::DescriptorImageInfo info({}, vk::ImageView(each->handle), vk::ImageLayout::eGeneral);
        device_->handle.updateDescriptorSets(
            vk::WriteDescriptorSet(set, binding++, 0, vk::DescriptorType::eStorageImage, info), {});
    }
    const vk::raii::CommandBuffer& commands = device_->commands();
    commands.bindPipeline(vk::PipelineBindPoint::eCompute, *device_->pipelines[static_cast<std::size_t>(program)]);
    commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *device_->layout, 0, set, {});
    commands.pushConstants<std::uint32_t>(*device_->layout, vk::ShaderStageFlagBits::eCompute, 0, parameter);
    commands.dispatch(window_.width / 8, window_.height / 8, 1);
}

std::vector<std::uint8_t> gpu::read_output() {
    wait_idle();
    const std::size_t size = std::size_t{window_.width} * window_.height * 4;
    const auto buffer = device_->make_buffer(size, vk::BufferUsageFlagBits::eTransferDst);
    const vk::raii::CommandBuffer commands = device_->make_commands();
    commands.begin({});
    device::full_barrier(commands);
    commands.copyImageToBuffer(vk::Image(output().of), vk::ImageLayout::eGeneral, *buffer.handle, whole(window_));
    device::full_barrier(commands);
    commands.end();
    submit_upload({.commands = static_cast<VkCommandBuffer>(*commands)});
    wait_idle();
    const auto* const first = static_cast<const std::uint8_t*>(buffer.bytes);
    return {first, first + size};
}
