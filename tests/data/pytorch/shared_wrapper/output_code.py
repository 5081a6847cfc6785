# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts = {}
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts['name'] = r'''autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2'''
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *output0, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 stream = " << stream << std::endl;
    return 0;
}
'''
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *out_ptr0, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *out_ptr0, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_output0, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *out_ptr0, void *stream) {
        return wrapper_task_queue2(in_ptr0, out_ptr0, stream);
    return wrapper_task_queue01(in_ptr0, out_ptr0, stream);
}
'''
autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2 = async_compile_ascendc(globals().get('async_compile', None), autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    # Topologically Sorted Source Nodes: [mul], Original ATen: [aten.mul]
    # Source node to ATen node mapping:
    #   mul => mul
    # Graph fragment:
    #   %mul : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg0_1, 2), kwargs = {})
    buf0 = empty_strided_cpu((4, 4), (4, 1), torch.float32)
    autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2(arg0_1, buf0)
    del arg0_1
    # Topologically Sorted Source Nodes: [mul, y], Original ATen: [aten.mul, aten.mm]
    buf1 = torch.ops.aten.mm.default(buf0, arg1_1)
    del buf0
    buf2 = buf1
    # buffer buf2 (op: torch.ops.aten.mm.default) is assumed to be not aligned
    del buf1
    # Topologically Sorted Source Nodes: [mul_1], Original ATen: [aten.mul]
    # Source node to ATen node mapping:
    #   mul_1 => mul_1
    # Graph fragment:
    #   %mul_1 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mm, 2), kwargs = {})
    buf3 = buf2; del buf2  # reuse
    autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2(buf3)
    # Topologically Sorted Source Nodes: [mul_1, z], Original ATen: [aten.mul, aten.mm]
    buf4 = torch.ops.aten.mm.default(buf3, arg1_1)
    del arg1_1
    del buf3
    buf5 = buf4
    # buffer buf5 (op: torch.ops.aten.mm.default) is assumed to be not aligned
    del buf4
    # Topologically Sorted Source Nodes: [mul_2], Original ATen: [aten.mul]
    # Source node to ATen node mapping:
    #   mul_2 => mul_2
    # Graph fragment:
    #   %mul_2 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mm_1, 2), kwargs = {})
    buf6 = buf5; del buf5  # reuse
    autofused_mul_cfa5ebb1d4c88232bebca24a3f01beb2(buf6)
    return (buf6, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = rand_strided((4, 4), (4, 1), device='cpu', dtype=torch.float32)
    arg1_1 = rand_strided((4, 4), (4, 1), device='cpu', dtype=torch.float32)
    fn = lambda: call([arg0_1, arg1_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
