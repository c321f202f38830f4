/* rtdet/bundle.h: argument checks around the calls that our own operators make. */
#include "rtdet/bundle.h"

#include <stdio.h>
#include <string.h>

#include "runtime/binary_file.h"
#include "runtime/bundle_writer.h"
#include "runtime/module.h"
#include "runtime/nvrtc.h"
#include "runtime/ptx.h"

#define bad_argument(...) rt_fail(RTDET_ERROR_ARGUMENT, __VA_ARGS__)

enum { QUICK_ZSTD_LEVEL = 1 };

rtdet_status rtdet_bundle_open(const void *bytes, size_t size, rtdet_bundle **bundle)
{
    return rt_blame("bundle_open",
                    bundle ? rt_bundle_open(bytes, size, bundle) : bad_argument("bundle is NULL"));
}

static rtdet_status check_code(const rtdet_code *code)
{
    if (!code->name || !rt_is_name(code->name))
        return bad_argument(
            "name is \"%.80s\", but must be 1 to %d letters, digits and underscores",
            code->name ? code->name : "(NULL)", RT_NAME_SIZE - 1);
    if (code->kind < RTDET_CODE_SOURCE || code->kind > RTDET_CODE_CUBIN)
        return bad_argument("kind is %d, but must be one of RTDET_CODE_*", code->kind);
    if (!code->bytes || code->size == 0 || code->size > RT_MAX_IMAGE_SIZE - 2 * RT_NAME_SIZE)
        return bad_argument("the code has %zu bytes, but must have some, and under %d MB",
                            code->bytes ? code->size : 0, RT_MAX_IMAGE_SIZE >> 20);
    if (code->options &&
        (code->kind != RTDET_CODE_SOURCE || strlen(code->options) >= RT_OPTIONS_SIZE))
        return bad_argument("options are for source only, and must be under %d bytes",
                            RT_OPTIONS_SIZE);
    if (code->kind == RTDET_CODE_CUBIN) {
        /* The driver takes no length, and would read past the end. All else is for it to judge. */
        const char *damage =
            code->size < 64 ? "is cut short" : rt_binary_damage(code->bytes, code->size);
        return damage ? bad_argument("the cubin %s", damage) : RTDET_OK;
    }
    if (memchr(code->bytes, '\0', code->size - 1))
        return bad_argument("the code has a NUL byte, but source and PTX must be text");
    return RTDET_OK;
}

static rtdet_status write_module(const rtdet_code *code, rt_buffer *contents,
                                 rt_bundle_writer *writer)
{
    rt_module_record module = {.tiers = {{RT_FLOOR_SM, RT_FLOOR_ISA}}, .tier_count = 1};
    snprintf(module.name, sizeof module.name, "%s", code->name);
    snprintf(module.group, sizeof module.group, "%s", code->name);
    snprintf(module.options, sizeof module.options, "%s", code->options ? code->options : "");

    const bool is_source = code->kind == RTDET_CODE_SOURCE, is_ptx = code->kind == RTDET_CODE_PTX;
    const bool has_final_nul =
        (is_source || is_ptx) && !((const char *)code->bytes)[code->size - 1];
    if (is_source)
        rt_appendf(contents, "%s.cu%c", code->name, '\0');
    rt_append(contents, code->bytes, code->size - has_final_nul);
    rt_append(contents, "", is_source);
    if (contents->failed || !rt_module_key(contents, module.options, &module.key))
        return rt_out_of_memory();

    rt_image_record image = {.kind = is_ptx ? RT_PTX : RT_CUBIN, .tier = module.tiers[0]};
    if (is_ptx) {
        image.sm = (uint16_t)rt_ptx_target(contents);
        image.isa = (uint32_t)rt_ptx_relabel(contents, 0);
        if (!image.sm || !image.isa)
            return bad_argument("the code is not PTX: it lacks a .version or a .target line");
    }
    rt_writer_add_module(writer, &module, is_source ? contents : &(rt_buffer){0});
    if (!is_source)
        rt_writer_add_image(writer, &image, contents);
    return RTDET_OK;
}

static rtdet_status create_bundle(const rtdet_code *theirs, rtdet_bundle **bundle)
{
    rtdet_code code;
    rtdet_status status =
        rt_read_struct("code", theirs, &code, sizeof code, RT_END_OF(rtdet_code, kind));
    if (!status)
        status = bundle ? check_code(&code) : bad_argument("bundle is NULL");
    if (status)
        return status;
    rt_bundle_writer writer = {0};
    rt_buffer contents = {0}, bytes = {0};
    status = write_module(&code, &contents, &writer);
    rt_buffer_free(&contents);
    if (!rt_writer_finish(&writer, QUICK_ZSTD_LEVEL, &bytes) && !status)
        status = rt_out_of_memory();
    if (!status)
        status = rt_bundle_open(bytes.data, bytes.size, bundle);
    if (status)
        rt_buffer_free(&bytes);
    else
        (*bundle)->owned = bytes;
    return status;
}

rtdet_status rtdet_bundle_create(const rtdet_code *code, rtdet_bundle **bundle)
{
    return rt_blame("bundle_create", create_bundle(code, bundle));
}

void rtdet_bundle_close(rtdet_bundle *bundle)
{
    if (!bundle)
        return;
    for (size_t i = 0; i < bundle->module_count; i++)
        rt_module_unload(&bundle->modules[i]);
    rt_bundle_free(bundle);
}

rtdet_status rtdet_module_load(const rtdet_bundle *bundle, const char *name, int32_t device_id,
                               void *stream, rtdet_module **module)
{
    if (!bundle || !name || !module)
        return bad_argument("module_load: bundle, name or module is NULL");
    rt_module *found = rt_bundle_find(bundle, name);
    if (!found)
        return bad_argument("module_load: the bundle has no module \"%.80s\"", name);
    rt_scope scope;
    rtdet_status status = rt_scope_enter(&scope, device_id, stream);
    if (!status)
        status = rt_module_load(found, &scope, module);
    rt_scope_leave(&scope);
    return rt_blame("module_load", status);
}

int32_t rtdet_module_tier(const rtdet_module *module)
{
    return module ? module->tier.sm : 0;
}

rtdet_status rtdet_module_launch(rtdet_module *module, const char *kernel,
                                 const rtdet_launch *launch, void **arguments)
{
    if (!module || !kernel)
        return bad_argument("module_launch: module or kernel is NULL");
    rtdet_launch own;
    rt_scope scope = {0};
    rtdet_status status =
        rt_read_struct("launch", launch, &own, sizeof own, RT_END_OF(rtdet_launch, shared_bytes));
    for (int i = 0; i < 3 && !status; i++)
        if (own.grid[i] == 0 || own.block[i] == 0)
            status = bad_argument("grid[%d] is %u and block[%d] is %u, but each must be at least 1",
                                  i, own.grid[i], i, own.block[i]);
    if (!status)
        status = rt_scope_enter(&scope, module->context->gpu.ordinal, own.stream);
    if (!status)
        status = rt_launch(&scope, &module, kernel, &own, arguments);
    rt_scope_leave(&scope);
    return rt_blame("module_launch", status);
}
