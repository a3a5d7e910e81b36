// tidegate is a GPU compute driver that runs on Vulkan, or on a simulator that reports races.
// This header is C11 and C++11, and is generated from the sources in capi/.
//
// - Set a struct's `size` to its sizeof, and zero the rest: zero is each field's default, which its
//   comment names. Later releases add fields at the end.
// - A call copies what it is given, including labels. Text is UTF-8. An `end` event may be null.
// - Each call that ends in _at has a macro, which passes your file and line for the simulator's reports.
// - No callback may throw or jump out.
// - "Threads: any" lets any number of threads make calls on one context at once. "And handlers" adds
//   interrupt handlers, through tg_context_immediate.

#ifndef TIDEGATE_H
#define TIDEGATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TG_HERE (tg_site{__FILE__, __LINE__})
#define TG_DEFAULT_STREAM (tg_stream{})
extern "C" {
#else
#define TG_HERE ((tg_site){__FILE__, __LINE__})
#define TG_DEFAULT_STREAM ((tg_stream){{0}})
// A pointer to a description with these fields, as in TG_DESC(tg_buffer_desc, .bytes = 64).
#define TG_DESC(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#endif

// -- Results ------------------------------------------------------------------------------------------

// A call returns 0 or a negative error. One that fails changes nothing, and leaves its outputs alone.
typedef int32_t tg_result;
enum {
    TG_OK = 0,
    TG_ERROR_INVALID = -1, // An argument is wrong.
    TG_ERROR_STALE_HANDLE = -2, // A handle is null, destroyed, damaged or another context's.
    TG_ERROR_UNSUPPORTED = -3, // The device or this library lacks a feature.
    TG_ERROR_NO_DEVICE = -4, // There is no driver, or no adapter that matches.
    TG_ERROR_BUSY = -5, // Work in flight will free what the call needs: try again.
    TG_ERROR_FULL = -6, // A table is full; the message names the limit to raise.
    TG_ERROR_TOO_LARGE = -7, // The request is past a limit.
    TG_ERROR_OUT_OF_MEMORY = -8,
    TG_ERROR_COMPILE = -9, // The driver refused a kernel.
    TG_ERROR_DRIVER = -10, // The driver refused another call.
    TG_ERROR_TIMEOUT = -11, // The wait timed out, and the work goes on.
    TG_ERROR_STALLED = -12, // Only the host can unblock the work.
    TG_ERROR_FAILED = -13, // The work was dropped, since a gate or host function failed.
    TG_ERROR_EXPIRED = -14, // The outcome is no longer known.
    TG_ERROR_NOT_READY = -15, // The work has not finished.
    TG_ERROR_NOT_ENABLED = -16, // The work was not timed.
    TG_ERROR_DEVICE_LOST = -17, // The device is gone: destroy the context.
    TG_ERROR_FINDING = -18, // The simulator saw a fault; the message is its report.
    TG_ERROR_INTERNAL = -19, // tidegate has a bug: destroy the context.
};

// Says why this thread's last call failed. The text is never null, and lasts until its next call.
// Calls through an immediate handle leave no message.
// Threads: any. Without an operating system all share one message, and one at a time may ask.
const char *tg_error_message(void);

// -- Handles ------------------------------------------------------------------------------------------
// They are plain values, to be copied freely. As zeros, a stream is the default stream, an event
// is complete, and any other handle is null.

typedef struct tg_context { uint32_t bits[2]; } tg_context;

typedef struct tg_buffer { uint32_t bits[4]; } tg_buffer;

typedef struct tg_image { uint32_t bits[4]; } tg_image;

typedef struct tg_kernel { uint32_t bits[4]; } tg_kernel;

typedef struct tg_list { uint32_t bits[4]; } tg_list;

typedef struct tg_stream { uint32_t bits[4]; } tg_stream;

// An event is a point in a stream. It stays valid for ever, and needs no destroying.
typedef struct tg_event { uint32_t bits[8]; } tg_event;

// A gate is an event that the host completes or fails, once.
typedef struct tg_gate { tg_event event; } tg_gate;

// Findings name this file and line. A wrapper should pass its own caller's.
typedef struct tg_site {
    const char *file;
    uint32_t line;
} tg_site;

// -- Configuration ------------------------------------------------------------------------------------

// Sizes the tables of a context; Rust's `Limits` describes each field. Start from a preset.
typedef struct tg_limits {
    size_t size;
    uint32_t buffers;
    uint32_t streams;
    uint32_t kernels;
    uint32_t variants;
    uint32_t commands;
    uint32_t bindings;
    uint32_t wide_bindings;
    uint32_t push_bytes;
    uint32_t constants;
    uint32_t gates;
    uint32_t callbacks;
    uint32_t failures;
    uint32_t timings;
    uint32_t lists;
    uint32_t list_commands;
    uint32_t list_batches;
    uint32_t batch_commands;
    uint32_t batch_bindings;
    uint32_t batches_in_flight;
    uint32_t queues;
    uint32_t blocks;
    uint32_t staging_pieces;
    uint64_t block_bytes;
    uint64_t staging_bytes;
} tg_limits;

typedef int32_t tg_preset;
enum {
    TG_PRESET_MICROCONTROLLER = 0,
    TG_PRESET_EMBEDDED = 1,
    TG_PRESET_MOBILE = 2,
    TG_PRESET_DESKTOP = 3,
};

typedef uint32_t tg_config_flags;
enum {
    TG_EXPLICIT_ORDER = 1, // Only events order streams, as in HIP. Otherwise, using the same bytes does too.
    TG_ONE_THREAD = 2, // The caller promises one call at a time, which saves the lock.
    TG_PROGRESS_THREAD = 4, // A thread submits waiting work and runs callbacks between calls.
};

typedef struct tg_config {
    size_t size;
    tg_config_flags flags; // Firmware has only TG_EXPLICIT_ORDER.
    uint32_t label_bytes; // Room for distinct labels: 4 MiB, or 64 bytes in an arena.
    const tg_limits *limits; // Null means TG_PRESET_DESKTOP, or TG_PRESET_MICROCONTROLLER in an arena.
    uint32_t busy_timeout_ms; // How long a call waits for room before TG_ERROR_BUSY: for ever.
    uint32_t stall_timeout_ms; // How long an idle device waits for a gate before TG_ERROR_STALLED: 10 s.
} tg_config;

// Threads: any.
tg_result tg_limits_preset(tg_preset preset, tg_limits *limits);

// Gives the limits that would have been enough so far.
// Threads: any, and handlers.
tg_result tg_limits_peak(tg_context gpu, tg_limits *limits);

// -- Contexts -----------------------------------------------------------------------------------------

typedef struct tg_device_info {
    size_t size;
    char name[128];
    uint32_t is_simulated;
    uint32_t max_groups[3];
    uint32_t max_workgroup_size[3];
    uint32_t max_workgroup_invocations;
    uint32_t max_shared_bytes;
    uint32_t max_push_bytes;
    uint32_t subgroup_size;
    uint64_t max_allocation_bytes;
    uint64_t max_storage_range;
    uint64_t storage_alignment; // A binding's offset must be a multiple of this.
    uint64_t uniform_alignment;
    uint64_t import_alignment; // So must the address and length of imported memory.
} tg_device_info;

// Waits for submitted work, drops the rest with its callbacks, and frees all objects. A
// finding that no wait has returned goes to standard error, so call tg_synchronize first.
// Threads: any, while no other call uses the context; not from a callback or visitor.
tg_result tg_context_destroy(tg_context gpu);

// Returns the handle for interrupt handlers. Calls through it run no callback, and return
// TG_ERROR_BUSY where they would wait.
// Threads: any, and handlers.
tg_context tg_context_immediate(tg_context gpu);

// Threads: any, and handlers.
tg_result tg_device_query(tg_context gpu, tg_device_info *info);

// Returns TG_OK or TG_ERROR_UNSUPPORTED for a name from Rust's `Feature`, such as "Float16".
// Threads: any, and handlers.
tg_result tg_device_supports(tg_context gpu, const char *feature);

// Submits the work of all streams, which otherwise waits for a full batch or for a wait.
// Threads: any, and handlers.
tg_result tg_flush(tg_context gpu);

// Submits and retires what it can, and runs the callbacks that are due.
// Threads: any.
tg_result tg_poll(tg_context gpu);

// Waits for all that is enqueued, on all streams.
// Threads: any.
tg_result tg_synchronize(tg_context gpu);

// -- Buffers ------------------------------------------------------------------------------------------

// As a length, this means up to the end of the buffer.
#define TG_WHOLE (0xffffffffffffffff)

typedef int32_t tg_memory;
enum {
    TG_MEMORY_DEVICE = 0, // Fastest for kernels; use tg_write and tg_read.
    TG_MEMORY_UPLOAD = 1, // Mapped, for what the host produces.
    TG_MEMORY_READBACK = 2, // Mapped and cached, for results.
};

typedef int32_t tg_access;
enum {
    TG_ACCESS_WRITE = 0, // Reads and writes.
    TG_ACCESS_READ = 1,
    TG_ACCESS_SHARED = 2, // Writes that need no order among each other, such as atomics.
};

typedef uint32_t tg_buffer_flags;
enum {
    TG_BUFFER_UNINITIALIZED = 1, // Otherwise a new buffer reads as zeros.
};

typedef struct tg_buffer_desc {
    size_t size;
    const char *label;
    uint64_t bytes;
    tg_memory memory;
    tg_buffer_flags flags;
} tg_buffer_desc;

typedef void (*tg_visitor)(void *data, size_t bytes, void *user);

// Threads: any.
tg_result tg_buffer_create_at(tg_site site, tg_context gpu, const tg_buffer_desc *desc,
                              tg_buffer *buffer);
#define tg_buffer_create(...) tg_buffer_create_at(TG_HERE, __VA_ARGS__)

// Creates a buffer in stream order, so it may reuse a freed one that this stream still uses.
// Threads: any.
tg_result tg_buffer_alloc_at(tg_site site, tg_context gpu, tg_stream stream,
                             const tg_buffer_desc *desc, tg_buffer *buffer);
#define tg_buffer_alloc(...) tg_buffer_alloc_at(TG_HERE, __VA_ARGS__)

// Makes a buffer of the caller's memory, without a copy. The memory must last until the buffer
// is freed and its work has finished.
// Threads: any.
tg_result tg_buffer_import_at(tg_site site, tg_context gpu, const void *memory, size_t bytes,
                              tg_access access, tg_buffer *buffer);
#define tg_buffer_import(...) tg_buffer_import_at(TG_HERE, __VA_ARGS__)

// Threads: any, and handlers.
tg_result tg_buffer_label(tg_context gpu, tg_buffer buffer, const char *label);

// Frees a buffer. Its memory is reused once the work that uses it has finished.
// Threads: any, and handlers.
tg_result tg_buffer_free(tg_context gpu, tg_buffer buffer);

// Gives the device address of a byte. A dispatch that uses it must declare a tg_address.
// Threads: any, and handlers.
tg_result tg_buffer_address(tg_context gpu, tg_buffer buffer, uint64_t offset, uint64_t *address);

// Lends a range of a mapped or imported buffer to `visitor`, once earlier work on it has
// finished. In firmware the visitor runs under the lock, and cannot make calls.
// Threads: any.
tg_result tg_buffer_visit_at(tg_site site, tg_context gpu, tg_buffer buffer, uint64_t offset,
                             uint64_t bytes, tg_access access, tg_visitor visitor, void *user);
#define tg_buffer_visit(...) tg_buffer_visit_at(TG_HERE, __VA_ARGS__)

// -- Images -------------------------------------------------------------------------------------------

typedef int32_t tg_format;
enum {
    TG_FORMAT_R8_UNORM = 1,
    TG_FORMAT_R8_UINT = 2,
    TG_FORMAT_R8_SINT = 3,
    TG_FORMAT_RG8_UNORM = 4,
    TG_FORMAT_RGBA8_UNORM = 5,
    TG_FORMAT_RGBA8_SNORM = 6,
    TG_FORMAT_RGBA8_UINT = 7,
    TG_FORMAT_RGBA8_SINT = 8,
    TG_FORMAT_R16_FLOAT = 9,
    TG_FORMAT_R16_UINT = 10,
    TG_FORMAT_R16_SINT = 11,
    TG_FORMAT_RG16_FLOAT = 12,
    TG_FORMAT_RGBA16_FLOAT = 13,
    TG_FORMAT_RGBA16_UINT = 14,
    TG_FORMAT_RGBA16_SINT = 15,
    TG_FORMAT_R32_FLOAT = 16,
    TG_FORMAT_R32_UINT = 17,
    TG_FORMAT_R32_SINT = 18,
    TG_FORMAT_RG32_FLOAT = 19,
    TG_FORMAT_RGBA32_FLOAT = 20,
    TG_FORMAT_RGBA32_UINT = 21,
    TG_FORMAT_RGBA32_SINT = 22,
};

// Give a filter, and add at most one addressing mode with `|`. The default clamps to the edge.
typedef int32_t tg_sampler;
enum {
    TG_SAMPLER_NEAREST = 1,
    TG_SAMPLER_LINEAR = 2,
    TG_SAMPLER_ZERO = 4,
    TG_SAMPLER_REPEAT = 8,
    TG_SAMPLER_MIRROR = 12,
};

typedef struct tg_image_desc {
    size_t size;
    const char *label;
    tg_format format;
    uint32_t extent[3]; // An axis that it lacks is 0.
    uint64_t layers; // Makes an array of 1-D or 2-D images. In copies, layers are the next axis.
} tg_image_desc;

// A new image reads as zeros.
// Threads: any.
tg_result tg_image_create_at(tg_site site, tg_context gpu, const tg_image_desc *desc, tg_image *image);
#define tg_image_create(...) tg_image_create_at(TG_HERE, __VA_ARGS__)

// Threads: any, and handlers.
tg_result tg_image_free(tg_context gpu, tg_image image);

// Writes all its texels, tightly packed. For a part, see tg_transfer.
// Threads: any.
tg_result tg_image_write_at(tg_site site, tg_context gpu, tg_stream stream, tg_image image,
                            const void *texels, size_t bytes);
#define tg_image_write(...) tg_image_write_at(TG_HERE, __VA_ARGS__)

// Reads all its texels, and waits for them.
// Threads: any.
tg_result tg_image_read_at(tg_site site, tg_context gpu, tg_stream stream, tg_image image,
                           void *texels, size_t bytes);
#define tg_image_read(...) tg_image_read_at(TG_HERE, __VA_ARGS__)

// -- Writes, reads, copies and fills ------------------------------------------------------------------

typedef int32_t tg_transfer_kind;
enum {
    TG_TRANSFER_COPY = 0, // Copies `extent[0]` bytes, or TG_WHOLE.
    TG_TRANSFER_FILL = 1, // Fills as many bytes of `to` with `value`.
    TG_TRANSFER_STRIDED = 2, // Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes.
    TG_TRANSFER_TO_IMAGE = 3, // From here on `extent` counts texels, packed in a buffer.
    TG_TRANSFER_FROM_IMAGE = 4,
    TG_TRANSFER_IMAGES = 5,
};

// One side of a transfer lies in a buffer or in an image.
typedef struct tg_place {
    tg_buffer buffer;
    uint64_t offset;
    uint64_t row_pitch;
    uint64_t slice_pitch;
    tg_image image;
    uint32_t origin[3];
} tg_place;

typedef struct tg_transfer_desc {
    size_t size;
    const char *label;
    tg_transfer_kind kind;
    uint32_t value;
    tg_place from;
    tg_place to;
    uint64_t extent[3]; // An unused axis is 1.
} tg_transfer_desc;

// Creates a device buffer that holds `data`.
// Threads: any.
tg_result tg_upload_at(tg_site site, tg_context gpu, tg_stream stream, const void *data, size_t bytes,
                       tg_buffer *buffer);
#define tg_upload(...) tg_upload_at(TG_HERE, __VA_ARGS__)

// Writes to a buffer. `data` may be reused as soon as this returns.
// Threads: any, and handlers.
tg_result tg_write_at(tg_site site, tg_context gpu, tg_stream stream, tg_buffer to, uint64_t offset,
                      const void *data, size_t bytes);
#define tg_write(...) tg_write_at(TG_HERE, __VA_ARGS__)

// Reads a buffer, and waits. To avoid the wait, copy to a readback buffer and map that later.
// Threads: any.
tg_result tg_read_at(tg_site site, tg_context gpu, tg_stream stream, tg_buffer from, uint64_t offset,
                     void *data, size_t bytes);
#define tg_read(...) tg_read_at(TG_HERE, __VA_ARGS__)

// The destination comes first, as in memcpy.
// Threads: any, and handlers.
tg_result tg_copy_at(tg_site site, tg_context gpu, tg_stream stream, tg_buffer to, uint64_t to_offset,
                     tg_buffer from, uint64_t from_offset, uint64_t bytes);
#define tg_copy(...) tg_copy_at(TG_HERE, __VA_ARGS__)

// Repeats the four little-endian bytes of `value`.
// Threads: any, and handlers.
tg_result tg_fill_at(tg_site site, tg_context gpu, tg_stream stream, tg_buffer to, uint64_t offset,
                     uint32_t value, uint64_t bytes);
#define tg_fill(...) tg_fill_at(TG_HERE, __VA_ARGS__)

// Enqueues any copy or fill.
// Threads: any, and handlers.
tg_result tg_transfer_at(tg_site site, tg_context gpu, tg_stream stream, const tg_transfer_desc *desc,
                         tg_event *end);
#define tg_transfer(...) tg_transfer_at(TG_HERE, __VA_ARGS__)

// -- Kernels ------------------------------------------------------------------------------------------

// A bool takes four bytes, as in Vulkan.
typedef int32_t tg_scalar;
enum {
    TG_SCALAR_U8 = 0,
    TG_SCALAR_U16 = 1,
    TG_SCALAR_U32 = 2,
    TG_SCALAR_U64 = 3,
    TG_SCALAR_I8 = 4,
    TG_SCALAR_I16 = 5,
    TG_SCALAR_I32 = 6,
    TG_SCALAR_I64 = 7,
    TG_SCALAR_F16 = 8,
    TG_SCALAR_F32 = 9,
    TG_SCALAR_F64 = 10,
    TG_SCALAR_BF16 = 11,
    TG_SCALAR_E4M3 = 12,
    TG_SCALAR_E5M2 = 13,
    TG_SCALAR_BOOL = 14,
};

// A specialization constant.
typedef struct tg_constant {
    uint32_t id;
    tg_scalar scalar;
    const void *value;
} tg_constant;

typedef struct tg_kernel_desc {
    size_t size;
    const char *label;
    const void *spirv; // A real device trusts it: it must be valid, end, and stay within what it is given.
    size_t spirv_bytes;
    const char *entry; // Needed if the module has several entry points.
    const tg_constant *constants;
    size_t constant_count;
    uint32_t subgroup_size; // Requires subgroups of this size.
    uint32_t full_subgroups; // 1 requires that all invocations of a subgroup are active at the start.
} tg_kernel_desc;

// A kernel that the backend knows by name.
typedef struct tg_native_kernel_desc {
    size_t size;
    const char *name;
    const tg_access *bindings; // How it uses its storage buffers, from slot 0.
    size_t binding_count;
    size_t push_bytes;
} tg_native_kernel_desc;

// A variant is a kernel with other specialization constants.
typedef struct tg_variant_desc {
    size_t size;
    const tg_constant *constants;
    size_t constant_count;
    uint32_t block[3]; // The workgroup size, if constants set it.
    uint32_t shared_bytes; // The size of a shared array whose length is a constant.
} tg_variant_desc;

// Compiles SPIR-V. Equal requests share one pipeline.
// Threads: any.
tg_result tg_kernel_create(tg_context gpu, const tg_kernel_desc *desc, tg_kernel *kernel);

// Threads: any.
tg_result tg_kernel_create_native(tg_context gpu, const tg_native_kernel_desc *desc, tg_kernel *kernel);

// Gives a new handle to a variant, which is compiled unless it is cached.
// Threads: any.
tg_result tg_kernel_specialize(tg_context gpu, tg_kernel kernel, const tg_variant_desc *desc,
                               tg_kernel *variant);

// Pending work and lists that use it are not affected.
// Threads: any, and handlers.
tg_result tg_kernel_destroy(tg_context gpu, tg_kernel kernel);

// -- Dispatches ---------------------------------------------------------------------------------------

// Binds a range of a buffer, an image, a sampler, or an image with its sampler. A slot may repeat
// only in neighbouring bindings, which then are the elements of an array.
typedef struct tg_binding {
    uint16_t slot;
    uint16_t set;
    tg_buffer buffer;
    tg_format format; // For a texel buffer whose format the kernel does not declare.
    uint64_t offset;
    uint64_t bytes; // 0 is up to the end.
    tg_image image;
    tg_sampler sampler;
} tg_binding;

// As a push_offset, this says that the kernel finds the address elsewhere.
#define TG_NOT_PUSHED (-1)

// Declares a range that a kernel reaches through a pointer. It is ordered as if it were bound.
typedef struct tg_address {
    tg_buffer buffer;
    uint64_t offset;
    uint64_t bytes; // 0 is up to the end.
    tg_access access;
    int32_t push_offset; // Where tidegate puts the address in the push constants.
} tg_address;

typedef struct tg_dispatch_desc {
    size_t size;
    const char *label; // Replaces the kernel's label.
    tg_kernel kernel;
    uint32_t groups[3]; // Workgroups: at least 1 on each axis.
    uint32_t cost_ns; // About how long it runs, so that batches stay short.
    const tg_binding *bindings;
    size_t binding_count;
    const void *push;
    size_t push_bytes;
    const tg_address *addresses;
    size_t address_count;
    tg_buffer indirect; // If set, `groups` is read from here when it runs, and must be within the device's limits.
    uint64_t indirect_offset;
} tg_dispatch_desc;

// Runs a kernel.
// Threads: any, and handlers.
tg_result tg_dispatch_at(tg_site site, tg_context gpu, tg_stream stream, const tg_dispatch_desc *desc,
                         tg_event *end);
#define tg_dispatch(...) tg_dispatch_at(TG_HERE, __VA_ARGS__)

// -- Streams and callbacks ----------------------------------------------------------------------------

typedef uint32_t tg_stream_flags;
enum {
    TG_STREAM_BLOCKING = 1, // This stream and the default one wait for each other's earlier work.
};

typedef struct tg_stream_desc {
    size_t size;
    const char *label;
    tg_stream_flags flags;
    int32_t priority; // From -8, the most urgent, to 8. Other values are clamped.
} tg_stream_desc;

// A callback runs once, on a thread that waits or polls. `status` says how the stream's earlier work
// ended. It may make calls, but cannot wait for its own stream.
typedef int32_t (*tg_callback)(tg_context gpu, tg_result status, void *user);

// `desc` may be null.
// Threads: any, and handlers.
tg_result tg_stream_create(tg_context gpu, const tg_stream_desc *desc, tg_stream *stream);

// Its work still completes, and its events stay valid.
// Threads: any, and handlers.
tg_result tg_stream_destroy(tg_context gpu, tg_stream stream);

// Makes its later work wait for an event or a gate's event, and fail if that does.
// Threads: any, and handlers.
tg_result tg_stream_wait_event_at(tg_site site, tg_context gpu, tg_stream stream, tg_event event);
#define tg_stream_wait_event(...) tg_stream_wait_event_at(TG_HERE, __VA_ARGS__)

// Polls. Returns TG_OK if all has finished, TG_ERROR_NOT_READY, or the stream's failure.
// Threads: any, and handlers.
tg_result tg_stream_query_at(tg_site site, tg_context gpu, tg_stream stream);
#define tg_stream_query(...) tg_stream_query_at(TG_HERE, __VA_ARGS__)

// Threads: any.
tg_result tg_stream_synchronize_at(tg_site site, tg_context gpu, tg_stream stream);
#define tg_stream_synchronize(...) tg_stream_synchronize_at(TG_HERE, __VA_ARGS__)

// A stream that has failed drops all work until this is called.
// Threads: any.
tg_result tg_stream_recover(tg_context gpu, tg_stream stream);

// Runs `callback` after the stream's earlier work. Later work does not wait for it.
// Threads: any.
tg_result tg_stream_notify_at(tg_site site, tg_context gpu, tg_stream stream, tg_callback callback,
                              void *user);
#define tg_stream_notify(...) tg_stream_notify_at(TG_HERE, __VA_ARGS__)

// The same, but later work waits for it, and any result but 0 fails the stream.
// Threads: any.
tg_result tg_launch_host_func_at(tg_site site, tg_context gpu, tg_stream stream, const char *label,
                                 tg_callback callback, void *user);
#define tg_launch_host_func(...) tg_launch_host_func_at(TG_HERE, __VA_ARGS__)

// -- Events and gates ---------------------------------------------------------------------------------

// Gives an event that completes with all that the stream has been given so far.
// Threads: any, and handlers.
tg_result tg_event_record_at(tg_site site, tg_context gpu, tg_stream stream, tg_event *event);
#define tg_event_record(...) tg_event_record_at(TG_HERE, __VA_ARGS__)

// Polls. Returns TG_OK if it has completed, TG_ERROR_NOT_READY, or its failure.
// Threads: any, and handlers.
tg_result tg_event_query(tg_context gpu, tg_event event);

// Threads: any.
tg_result tg_event_synchronize(tg_context gpu, tg_event event);

// Waits for a limited time, and then returns TG_ERROR_TIMEOUT, or TG_ERROR_STALLED behind a gate.
// Threads: any.
tg_result tg_event_wait_for(tg_context gpu, tg_event event, uint64_t timeout_ns);

// The gate starts closed.
// Threads: any, and handlers.
tg_result tg_gate_create(tg_context gpu, const char *label, tg_gate *gate);

// Completes the gate, and submits the work that waited for it.
// Threads: any, and handlers.
tg_result tg_gate_open(tg_context gpu, tg_gate gate);

// Fails the streams that wait for it. Their message has `code`.
// Threads: any, and handlers.
tg_result tg_gate_fail(tg_context gpu, tg_gate gate, int32_t code);

// -- Lists --------------------------------------------------------------------------------------------
// A list of commands is recorded once, and replayed on any stream.

// Threads: any.
tg_result tg_list_begin(tg_context gpu, const char *label, tg_list *list);

// `index` gets the command's place for tg_list_update, and may be null.
// Threads: any.
tg_result tg_list_dispatch(tg_context gpu, tg_list list, const tg_dispatch_desc *desc, uint32_t *index);

// Threads: any.
tg_result tg_list_transfer(tg_context gpu, tg_list list, const tg_transfer_desc *desc);

// Threads: any.
tg_result tg_list_end(tg_context gpu, tg_list list);

// Replaces a command of an ended list. Pending replays are not affected.
// Threads: any.
tg_result tg_list_update(tg_context gpu, tg_list list, uint32_t index, const tg_dispatch_desc *desc);

// Threads: any, and handlers.
tg_result tg_list_replay_at(tg_site site, tg_context gpu, tg_stream stream, tg_list list,
                            tg_event *end);
#define tg_list_replay(...) tg_list_replay_at(TG_HERE, __VA_ARGS__)

// Its pending replays still complete.
// Threads: any, and handlers.
tg_result tg_list_destroy(tg_context gpu, tg_list list);

// -- Profiling ----------------------------------------------------------------------------------------

typedef int32_t tg_activity;
enum {
    TG_ACTIVITY_MARKER = 0,
    TG_ACTIVITY_DISPATCH = 1,
    TG_ACTIVITY_TRANSFER = 2,
    TG_ACTIVITY_REPLAY = 3, // A whole replay. Each of its commands has an entry too.
    TG_ACTIVITY_WAIT = 4,
};

// One finished operation. Its times are on the host's clock.
typedef struct tg_profile_entry {
    char label[60];
    tg_activity activity;
    tg_stream stream;
    uint64_t sequence; // It grows in the order of enqueueing.
    uint64_t queued_ns;
    uint64_t submitted_ns;
    uint64_t started_ns;
    uint64_t ended_ns;
} tg_profile_entry;

// Like tg_event_record, with a timing record that lasts until tg_event_release.
// Threads: any, and handlers.
tg_result tg_event_record_timed_at(tg_site site, tg_context gpu, tg_stream stream, tg_event *event);
#define tg_event_record_timed(...) tg_event_record_timed_at(TG_HERE, __VA_ARGS__)

// Gives the device's time between two timed events that have completed.
// Threads: any, and handlers.
tg_result tg_event_elapsed(tg_context gpu, tg_event from, tg_event to, uint64_t *ns);

// Threads: any, and handlers.
tg_result tg_event_release(tg_context gpu, tg_event event);

// Sets whether later operations are timed.
// Threads: any, and handlers.
tg_result tg_profile_enable(tg_context gpu, int32_t enabled);

// Copies up to `capacity` entries, in no promised order. `count` gets how many there are.
// Threads: any, and handlers.
tg_result tg_profile_read(tg_context gpu, tg_profile_entry *entries, size_t capacity, size_t *count);

// Threads: any, and handlers.
tg_result tg_profile_clear(tg_context gpu);

// -- Only without an operating system -----------------------------------------------------------------
// Such a library is built over one backend, and has one context at a time.

typedef size_t (*tg_lock_fn)(void *user);

typedef void (*tg_unlock_fn)(void *user, size_t saved);

typedef uint64_t (*tg_clock_fn)(void *user);

typedef void (*tg_hook_fn)(void *user);

// Its functions, and `user`, must last as long as calls are made.
typedef struct tg_platform {
    size_t size;
    tg_lock_fn lock; // Keeps out all other callers, as by masking interrupts. It must nest.
    tg_unlock_fn unlock; // Gets what `lock` returned.
    tg_clock_fn now_ns; // Never runs backwards.
    tg_hook_fn sleep; // Called under the lock: returns once an interrupt is pending, or sooner. May be null.
    void *user;
} tg_platform;

// Gives the size of the arena that `config` needs. `config` may be null.
// Threads: any.
tg_result tg_arena_bytes(const tg_config *config, size_t *bytes);

// Opens the context in `arena`, which it keeps until it is destroyed. `config` may be null.
// Threads: any, while no other call is made.
tg_result tg_context_create_in(const tg_platform *platform, const tg_config *config, void *arena,
                               size_t bytes, tg_context *gpu);

// -- Sharing with a Vulkan application ----------------------------------------------------------------
// From here on, calls need an operating system.
// What is lent is never destroyed, and must outlive the work that uses it.

typedef void (*tg_function)(void);

typedef uint32_t tg_vulkan_flags;
enum {
    TG_VULKAN_TIMELINE_SEMAPHORES = 1, // The feature timelineSemaphore is enabled.
};

// Vulkan cannot be asked what was enabled, so tidegate uses only what is declared here.
typedef struct tg_vulkan_device {
    size_t size;
    tg_function get_instance_proc_addr;
    void *instance;
    void *physical_device;
    void *device;
    void *queue;
    uint32_t queue_family;
    uint32_t api_version; // As in its VkApplicationInfo.
    tg_vulkan_flags flags;
    const char *const *features; // Names as for tg_device_supports, ended by null.
    const char *const *extensions; // Those of the instance and the device, ended by null.
    tg_hook_fn lock_queue; // Give both or neither. They must not call tidegate. Without them, leave the queue alone during each call.
    tg_hook_fn unlock_queue;
    void *user;
} tg_vulkan_device;

// Sets the loader, the handles and the queue family, and zeroes the rest.
// Threads: any, and handlers.
tg_result tg_vulkan_handles(tg_context gpu, tg_vulkan_device *device);

// Gives the VkBuffer. A new buffer is zeroed only by the first command that uses it.
// Threads: any, and handlers.
tg_result tg_vulkan_buffer(tg_context gpu, tg_buffer buffer, uint64_t *vk_buffer);

// The buffer needs usage flags for its uses, and memory that no other of the context shares.
// Threads: any.
tg_result tg_vulkan_import_buffer_at(tg_site site, tg_context gpu, uint64_t vk_buffer, uint64_t bytes,
                                     tg_buffer *buffer);
#define tg_vulkan_import_buffer(...) tg_vulkan_import_buffer_at(TG_HERE, __VA_ARGS__)

// The same for an image that matches `desc`, with a view of all of it, in the layout GENERAL.
// Threads: any.
tg_result tg_vulkan_import_image_at(tg_site site, tg_context gpu, uint64_t vk_image, uint64_t vk_view,
                                    const tg_image_desc *desc, tg_image *image);
#define tg_vulkan_import_image(...) tg_vulkan_import_image_at(TG_HERE, __VA_ARGS__)

// Creates a gate that opens when a timeline semaphore reaches `value`.
// Threads: any, and handlers.
tg_result tg_vulkan_gate(tg_context gpu, uint64_t vk_semaphore, uint64_t value, tg_gate *gate);

// Raises a timeline semaphore to `value` once the stream's earlier work has finished.
// Threads: any.
tg_result tg_vulkan_signal_at(tg_site site, tg_context gpu, tg_stream stream, uint64_t vk_semaphore,
                              uint64_t value);
#define tg_vulkan_signal(...) tg_vulkan_signal_at(TG_HERE, __VA_ARGS__)

// Gives the compiled kernels for tg_device_desc, or with null `data` their size. The simulator has none.
// Threads: any.
tg_result tg_pipeline_cache_save(tg_context gpu, void *data, size_t capacity, size_t *bytes);

// Returns TG_OK, or TG_ERROR_INVALID and why the context ignored the cache that it was given.
// Threads: any.
tg_result tg_pipeline_cache_status(tg_context gpu);

// -- Opening a device ---------------------------------------------------------------------------------

typedef int32_t tg_backend;
enum {
    TG_BACKEND_ANY = 0, // Vulkan or, if there is no such device, the simulator.
    TG_BACKEND_VULKAN = 1,
    TG_BACKEND_SIMULATOR = 2,
};

typedef struct tg_device_desc {
    size_t size;
    tg_backend backend;
    const char *adapter; // Part of a Vulkan adapter's name. Null takes the best; a name rules out the simulator.
    const tg_vulkan_device *lent; // The application's own device, in place of an adapter.
    const void *pipeline_cache; // What tg_pipeline_cache_save gave. Stale or damaged bytes are ignored; forged ones are run.
    size_t pipeline_cache_bytes;
    const char *profile; // The simulated device, such as "phone". Null means "discrete".
    uint64_t seed;
} tg_device_desc;

// Either description may be null.
// Threads: any.
tg_result tg_context_create(const tg_device_desc *device, const tg_config *config, tg_context *gpu);

// -- Mappings and traces ------------------------------------------------------------------------------

typedef struct tg_mapping {
    void *data;
    size_t bytes;
    uint64_t id;
} tg_mapping;

// Lends a range of an upload, readback or imported buffer, once earlier work on it has finished.
// Work and mappings that conflict with it wait for tg_unmap.
// Threads: any.
tg_result tg_map_at(tg_site site, tg_context gpu, tg_buffer buffer, uint64_t offset, uint64_t bytes,
                    tg_access access, tg_mapping *mapping);
#define tg_map(...) tg_map_at(TG_HERE, __VA_ARGS__)

// Threads: any.
tg_result tg_unmap(tg_context gpu, tg_mapping mapping);

// Gives the profile as JSON for Perfetto, with no final zero. With null `data`, it gives the size.
// Threads: any.
tg_result tg_profile_trace(tg_context gpu, void *data, size_t capacity, size_t *bytes);

// -- Tests on the simulator ---------------------------------------------------------------------------

// A test returns 0 to pass. Anything else fails the run, such as a call's error or a line number.
typedef int32_t (*tg_test_fn)(tg_context gpu, void *user);

typedef int32_t tg_search;
enum {
    TG_SEARCH_SCHEDULES = 0, // One schedule for each seed.
    TG_SEARCH_FAULTS = 1, // Fails each backend call in turn. The test may return the error that it gets.
};

typedef struct tg_check_desc {
    size_t size;
    const char *profiles; // Names separated by commas, or "all". Null means the basic ones.
    const char *replay; // Repeats the run that a report names. TIDEGATE_REPLAY takes precedence.
    uint64_t first_seed;
    uint32_t seed_count; // 0 means TIDEGATE_SEEDS, or else 100; or 1 for TG_SEARCH_FAULTS.
    tg_search search;
} tg_check_desc;

typedef struct tg_check_report {
    size_t size;
    uint64_t runs;
    char replay[256]; // Names the run that failed, or is empty.
} tg_check_report;

// Runs `test` on a new simulated context for each seed and profile. At the first run that fails it
// gives TG_ERROR_FINDING, whose message is the report, and fills in `report` too. `desc`, `config`
// and `report` may be null.
// Threads: any.
tg_result tg_check(const tg_check_desc *desc, const tg_config *config, tg_test_fn test, void *user,
                   tg_check_report *report);

#ifdef __cplusplus
}
#endif

#endif
