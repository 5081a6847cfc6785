# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts = {}
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts['name'] = r'''autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c'''
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *input1, void *output0, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c input1 = " << input1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c stream = " << stream << std::endl;
    return 0;
}
'''
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *in_ptr1, void *out_ptr1, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_input1 = in_ptr1;
    auto *asc_output0 = out_ptr1;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *in_ptr1, void *out_ptr1, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_input1 = in_ptr1;
        auto *asc_output0 = out_ptr1;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *in_ptr1, void *out_ptr1, void *stream) {
        return wrapper_task_queue2(in_ptr0, in_ptr1, out_ptr1, stream);
    return wrapper_task_queue01(in_ptr0, in_ptr1, out_ptr1, stream);
}
'''
autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c = async_compile_ascendc(globals().get('async_compile', None), autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, = args
    args.clear()
    # Topologically Sorted Source Nodes: [t], Original ATen: [aten.t]
    buf0 = torch.ops.aten.t.default(arg0_1)
    buf1 = buf0
    # buffer buf1 (op: torch.ops.aten.t.default) is assumed to be not aligned
    # Topologically Sorted Source Nodes: [add, truediv], Original ATen: [aten.add, aten.div, aten.copy_]
    # Source node to ATen node mapping:
    #   add => add
    #   truediv => div
    # Graph fragment:
    #   %add : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%arg0_1, %t), kwargs = {})
    #   %div : [num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%add, 2), kwargs = {})
    #   %copy_ : [num_users=1] = call_function[target=torch.ops.aten.copy_.default](args = (%arg0_1, %div), kwargs = {})
    autofused_add_copy__div_53455877a40a1a7ff16ba8e6c2bd974c(arg0_1, buf1, arg0_1)
    return (arg0_1, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = rand_strided((6, 6), (6, 1), device='cpu', dtype=torch.float32)
    fn = lambda: call([arg0_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
