// A HIP program with two streams, ported call by call: one uploads and scales, and the other scales
// again and downloads. Comments give the HIP calls.
//
//   two_streams [--simulator] [--forget-wait]

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <set>
#include <string>
#include <tidegate.h>
#include <vector>

namespace {

constexpr uint32_t count = 1000;
constexpr size_t bytes = count * sizeof(float);
tg_context gpu;

void check(tg_result result) {
    if (result != TG_OK) {
        std::cerr << tg_error_message() << '\n';
        std::exit(1);
    }
}

template <typename Description> Description described() {
    Description description{};
    description.size = sizeof description;
    return description;
}

tg_buffer allocate(const std::string &label, tg_memory memory) {
    auto desc = described<tg_buffer_desc>();
    desc.label = label.c_str();
    desc.bytes = bytes;
    desc.memory = memory;
    tg_buffer buffer;
    check(tg_buffer_create(gpu, &desc, &buffer));
    return buffer;
}

tg_kernel load(const char *path) {
    std::ifstream file(path, std::ios::binary);
    const std::vector<char> spirv(std::istreambuf_iterator<char>(file), {});
    auto desc = described<tg_kernel_desc>();
    desc.label = "scale";
    desc.spirv = spirv.data();
    desc.spirv_bytes = spirv.size();
    tg_kernel kernel;
    check(tg_kernel_create(gpu, &desc, &kernel));
    return kernel;
}

// This wrapper passes on its caller's file and line, so that reports name the launch.
void launch(tg_site site, tg_kernel scale, tg_stream stream, tg_buffer in, tg_buffer out, float factor) {
    const struct {
        float factor;
        uint32_t count;
    } arguments{factor, count};
    tg_binding bindings[2]{};
    bindings[0].buffer = in;
    bindings[1].slot = 1;
    bindings[1].buffer = out;
    auto desc = described<tg_dispatch_desc>();
    desc.kernel = scale;
    desc.groups[0] = (count + 63) / 64;
    desc.groups[1] = desc.groups[2] = 1;
    desc.bindings = bindings;
    desc.binding_count = 2;
    desc.push = &arguments;
    desc.push_bytes = sizeof arguments;
    check(tg_dispatch_at(site, gpu, stream, &desc, nullptr));
}

} // namespace

int main(int argc, char **argv) {
    const std::set<std::string> options(argv + 1, argv + argc);
    auto device = described<tg_device_desc>();
    device.backend = options.count("--simulator") ? TG_BACKEND_SIMULATOR : TG_BACKEND_ANY;
    auto config = described<tg_config>();
    config.flags = TG_EXPLICIT_ORDER;
    check(tg_context_create(&device, &config, &gpu)); // hipSetDevice
    const tg_kernel scale = load(SHADER);             // hipModuleLoad, hipModuleGetFunction

    const tg_buffer samples = allocate("samples", TG_MEMORY_DEVICE); // hipMalloc
    const tg_buffer doubled = allocate("doubled", TG_MEMORY_DEVICE);
    const tg_buffer results = allocate("results", TG_MEMORY_DEVICE);
    const tg_buffer pinned = allocate("pinned", TG_MEMORY_READBACK); // hipHostMalloc
    tg_stream producer, consumer;
    check(tg_stream_create(gpu, nullptr, &producer)); // hipStreamCreateWithFlags(hipStreamNonBlocking)
    check(tg_stream_create(gpu, nullptr, &consumer));

    std::vector<float> host(count);
    std::iota(host.begin(), host.end(), 0.0f);
    tg_event produced;
    check(tg_write(gpu, producer, samples, 0, host.data(), bytes)); // hipMemcpyAsync
    launch(TG_HERE, scale, producer, samples, doubled, 2);          // scale<<<grid, 64, 0, producer>>>
    check(tg_event_record(gpu, producer, &produced));               // hipEventRecord
    if (!options.count("--forget-wait")) {
        check(tg_stream_wait_event(gpu, consumer, produced)); // hipStreamWaitEvent
    }
    launch(TG_HERE, scale, consumer, doubled, results, 5);       // scale<<<grid, 64, 0, consumer>>>
    check(tg_copy(gpu, consumer, pinned, 0, results, 0, bytes)); // hipMemcpyAsync
    check(tg_stream_synchronize(gpu, consumer));                 // hipStreamSynchronize

    tg_mapping mapping;
    check(tg_map(gpu, pinned, 0, bytes, TG_ACCESS_READ, &mapping));
    uint32_t right = 0;
    for (uint32_t i = 0; i < count; i++) {
        right += static_cast<const float *>(mapping.data)[i] == host[i] * 10;
    }
    check(tg_unmap(gpu, mapping));
    check(tg_context_destroy(gpu)); // hipFree, hipStreamDestroy
    std::cout << right << " of " << count << " are right\n";
    return right != count;
}
