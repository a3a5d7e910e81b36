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
