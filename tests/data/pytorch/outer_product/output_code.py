# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts = {}
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts['name'] = r'''autofused_mul_f23c4387287c27fd848feb9a3575b67f'''
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(int64_t ks0, int64_t ks1, AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;
    std::cerr << "[STUB]Tiling for autofused_mul_f23c4387287c27fd848feb9a3575b67f ks0 = " << ks0 << std::endl;
    std::cerr << "[STUB]Tiling for autofused_mul_f23c4387287c27fd848feb9a3575b67f ks1 = " << ks1 << std::endl;
    return 0;
}
'''
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *input1, void *output0, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f input1 = " << input1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_mul_f23c4387287c27fd848feb9a3575b67f stream = " << stream << std::endl;
    return 0;
}
'''
autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
extern "C" int wrapper_task_queue01(void *in_ptr0, void *in_ptr1, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream) {
        int64_t tiling_result = tiling_fn(ks0, ks1, &tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_input1 = in_ptr1;
    auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *in_ptr1, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream) {
            int64_t tiling_result = tiling_fn(ks0, ks1, &tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_input1 = in_ptr1;
        auto *asc_output0 = out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_output0, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *in_ptr1, void *out_ptr0, int64_t ks0, int64_t ks1, void *stream) {
        return wrapper_task_queue2(in_ptr0, in_ptr1, out_ptr0, ks0, ks1, stream);
    return wrapper_task_queue01(in_ptr0, in_ptr1, out_ptr0, ks0, ks1, stream);
}
'''
autofused_mul_f23c4387287c27fd848feb9a3575b67f = async_compile_ascendc(globals().get('async_compile', None), autofused_mul_f23c4387287c27fd848feb9a3575b67f_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, arg1_1, arg2_1, arg3_1 = args
    args.clear()
    s97 = arg0_1
    s52 = arg2_1
    # Topologically Sorted Source Nodes: [mul], Original ATen: [aten.mul]
    # Source node to ATen node mapping:
    #   mul => mul_6
    # Graph fragment:
    #   %mul_6 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%unsqueeze, %unsqueeze_1), kwargs = {})
    buf0 = empty_strided_cpu((s97, s52), (s52, 1), torch.float32)
    autofused_mul_f23c4387287c27fd848feb9a3575b67f(arg1_1, arg3_1, buf0, s97, s52)
    del arg1_1
    del arg3_1
    return (buf0, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = 4
    arg1_1 = rand_strided((4, ), (1, ), device='cpu', dtype=torch.float32)
    arg2_1 = 7
    arg3_1 = rand_strided((7, ), (1, ), device='cpu', dtype=torch.float32)
    fn = lambda: call([arg0_1, arg1_1, arg2_1, arg3_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
