# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts = {}
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts['name'] = r'''autofused_add_cfe29b463893323b32c626f525660e7b'''
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *input1, void *output0, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b input1 = " << input1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_cfe29b463893323b32c626f525660e7b stream = " << stream << std::endl;
    return 0;
}
'''
autofused_add_cfe29b463893323b32c626f525660e7b_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_input1 = in_ptr1;
    auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_input1 = in_ptr1;
        auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *in_ptr1, void *out_ptr0, void *stream) {
        return wrapper_task_queue2(in_ptr0, in_ptr1, out_ptr0, stream);
    return wrapper_task_queue01(in_ptr0, in_ptr1, out_ptr0, stream);
}
'''
autofused_add_cfe29b463893323b32c626f525660e7b = async_compile_ascendc(globals().get('async_compile', None), autofused_add_cfe29b463893323b32c626f525660e7b_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    # Topologically Sorted Source Nodes: [add], Original ATen: [aten.add]
    # Source node to ATen node mapping:
    #   add => add
    # Graph fragment:
    #   %add : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%permute, %arg1_1), kwargs = {})
    buf0 = empty_strided_cpu((5, 3, 4), (1, 20, 5), torch.float16)
    autofused_add_cfe29b463893323b32c626f525660e7b(arg0_1, arg1_1, buf0)
    del arg0_1
    del arg1_1
    return (buf0, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = rand_strided((3, 4, 5), (20, 5, 1), device='cpu', dtype=torch.float16)
    arg1_1 = rand_strided((5, 3, 4), (12, 4, 1), device='cpu', dtype=torch.float16)
    fn = lambda: call([arg0_1, arg1_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
