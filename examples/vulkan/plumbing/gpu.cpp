#include "device.hpp"

gpu::gpu(gpu_options options) : options_(options) {
    try {
        instance_ = std::make_unique<instance>(options.validate);
    } catch (const vk::LayerNotPresentError&) {
        throw std::runtime_error(
            "the validation layer is missing. On Debian or Ubuntu: apt-get install vulkan-validationlayers");
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(std::string("no Vulkan driver (") + error.what() +
                                 "). Install your GPU's driver, or lavapipe, which needs no GPU. "
                                 "On Debian or Ubuntu: apt-get install libvulkan1 mesa-vulkan-drivers");
    }
    device_ = std::make_unique<device>(instance_->physical);
}

gpu::~gpu() = default;

std::string gpu::name() const { return instance_->physical.getProperties().deviceName.data(); }
int gpu::validation_messages() { return instance::messages; }

std::uint64_t gpu::wait_for_room(std::uint64_t frame) {
    if (frame <= frames_in_flight) return 0;
    const std::uint64_t oldest = frame - frames_in_flight;
    static_cast<void>(device_->handle.waitSemaphores({{}, *device_->timeline, oldest}, UINT64_MAX));
    return oldest;
}

void gpu::begin_commands(std::uint64_t frame) {
    device_->recording = static_cast<std::size_t>(frame % frames_in_flight);
    device_->frames[device_->recording].descriptors.reset();
    device_->commands().begin({vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
}

void gpu::submit_and_signal(std::uint64_t frame) {
    device_->commands().end();
    device_->open_gate();
    const std::uint64_t gate_value = options_.hold_frames ? frame : 0;
    const vk::TimelineSemaphoreSubmitInfo values(gate_value, frame);
    const vk::PipelineStageFlags everything = vk::PipelineStageFlagBits::eAllCommands;
    device_->queue.submit(
        vk::SubmitInfo(*device_->gate, everything, *device_->commands(), *device_->timeline).setPNext(&values));
    device_->submitted = frame;
}

void gpu::wait_idle() {
    device_->open_gate();
    device_->handle.waitIdle();
}

void gpu::replace_device() { device_ = std::make_unique<device>(instance_->physical); }

image gpu::create_image() { return device_->create_image(); }
void gpu::destroy(image& unused) noexcept {
    device_->destroy(unused);
    ++images_destroyed_;
}
image& gpu::output() { return device_->output; }
const image& gpu::blank() const { return device_->blank; }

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

void gpu::dispatch(shader program, std::initializer_list<const image*> images, std::uint32_t parameter) {
    const vk::DescriptorSetAllocateInfo one_set(*device_->frames[device_->recording].descriptors, *device_->set_layout);
    const vk::DescriptorSet set =
        device_->handle.allocateDescriptorSets(one_set).front().release(); // the pool frees it
    std::uint32_t binding = 0;
    for (const image* each : images) {
        const vk::DescriptorImageInfo info({}, vk::ImageView(each->view), vk::ImageLayout::eGeneral);
        device_->handle.updateDescriptorSets(
            vk::WriteDescriptorSet(set, binding++, 0, vk::DescriptorType::eStorageImage, info), {});
    }
    const vk::raii::CommandBuffer& commands = device_->commands();
    commands.bindPipeline(vk::PipelineBindPoint::eCompute, *device_->pipelines[static_cast<std::size_t>(program)]);
    commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *device_->layout, 0, set, {});
    commands.pushConstants<std::uint32_t>(*device_->layout, vk::ShaderStageFlagBits::eCompute, 0, parameter);
    commands.dispatch(image_width / 8, image_height / 8, 1);
}

std::vector<std::uint8_t> gpu::read_output() {
    wait_idle();
    constexpr std::size_t size = std::size_t{image_width} * image_height * 4;
    const vk::raii::Buffer buffer(device_->handle, {{}, size, vk::BufferUsageFlagBits::eTransferDst});
    const vk::raii::DeviceMemory memory =
        device_->allocate(buffer.getMemoryRequirements(),
                          vk::MemoryPropertyFlagBits::eHostVisible | vk::MemoryPropertyFlagBits::eHostCoherent);
    buffer.bindMemory(*memory, 0);
    device_->run_now([&] {
        const vk::BufferImageCopy whole(0, 0, 0, {vk::ImageAspectFlagBits::eColor, 0, 0, 1}, {},
                                        {image_width, image_height, 1});
        device_->commands().copyImageToBuffer(vk::Image(device_->output.handle), vk::ImageLayout::eGeneral, *buffer,
                                              whole);
    });
    const auto* const first = static_cast<const std::uint8_t*>(memory.mapMemory(0, size));
    return {first, first + size};
}
