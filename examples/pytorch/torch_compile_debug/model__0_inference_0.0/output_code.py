# AOT ID: ['2_inference']
# (imports and layout checks cut)
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts = {}
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts['name'] = r'''autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991'''
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *output0, void *output1, void *output2, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 output1 = " << output1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 output2 = " << output2 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 stream = " << stream << std::endl;
    return 0;
}
'''
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_ptr0, void *out_ptr1, void *out_ptr2, void *out_ptr3, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_output0 = out_ptr1;
    auto *asc_output1 = out_ptr2;
    auto *asc_output2 = out_ptr3;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_output0, asc_output1, asc_output2, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_ptr0, void *out_ptr1, void *out_ptr2, void *out_ptr3, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_output0 = out_ptr1;
        auto *asc_output1 = out_ptr2;
        auto *asc_output2 = out_ptr3;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_output0, asc_output1, asc_output2, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_ptr0, void *out_ptr1, void *out_ptr2, void *out_ptr3, void *stream) {
        return wrapper_task_queue2(in_ptr0, out_ptr1, out_ptr2, out_ptr3, stream);
    return wrapper_task_queue01(in_ptr0, out_ptr1, out_ptr2, out_ptr3, stream);
}
'''
autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991 = async_compile_ascendc(globals().get('async_compile', None), autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991_artifacts)

autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts = {}
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts['name'] = r'''autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc'''
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts['tiling_def'] = r'''
#include <cstdint>
#include <iostream>
struct AutofuseTilingData {uint32_t block_dim;};
'''
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts['host_impl'] = r'''
extern "C" int64_t AutofuseTiling(AutofuseTilingData *tiling_data, uint32_t *workspace_size, uint32_t *block_dim, void *resource_limit) {
    *block_dim = 24;
    *workspace_size = 1024 * 1024;

    return 0;
}
'''
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts['device_impl'] = r'''
extern "C" int64_t AutofuseLaunch(uint32_t block_dim, void *stream, void *input0, void *input1, void *input2, void *input3, void *input4, void *input5, void *output0, void *output1, void *output2, void *output3, void *workspace, AutofuseTilingData *tiling_data) {
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input0 = " << input0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input1 = " << input1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input2 = " << input2 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input3 = " << input3 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input4 = " << input4 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc input5 = " << input5 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc output0 = " << output0 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc output1 = " << output1 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc output2 = " << output2 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc output3 = " << output3 << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc workspace = " << workspace << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc block_dim = " << block_dim << std::endl;
    std::cerr << "[STUB]Launch for autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc stream = " << stream << std::endl;
    return 0;
}
'''
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts['cpp_wrapper'] = r'''
// (wrapper cut to its wiring)
    const int64_t result = tiling_fn(&default_tiling_data, &default_workspace_size, &default_block_dim, nullptr);
extern "C" int wrapper_task_queue01(void *in_out_ptr0, void *in_ptr0, void *in_ptr1, void *in_ptr2, void *in_ptr3, void *in_ptr4, void *in_ptr5, void *out_ptr3, void *out_ptr4, void *out_ptr5, void *stream) {
        int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
    auto *asc_input0 = in_ptr0;
    auto *asc_input1 = in_ptr1;
    auto *asc_input2 = in_ptr2;
    auto *asc_input3 = in_ptr3;
    auto *asc_input4 = in_ptr4;
    auto *asc_input5 = in_ptr5;
    auto *asc_output0 = out_ptr3;
    auto *asc_output1 = out_ptr4;
    auto *asc_output2 = out_ptr5;
    auto *asc_output3 = in_out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_input2, asc_input3, asc_input4, asc_input5, asc_output0, asc_output1, asc_output2, asc_output3, workspace, const_cast<AutofuseTilingData*>(&tiling_data));
}
extern "C" int wrapper_task_queue2(void *in_out_ptr0, void *in_ptr0, void *in_ptr1, void *in_ptr2, void *in_ptr3, void *in_ptr4, void *in_ptr5, void *out_ptr3, void *out_ptr4, void *out_ptr5, void *stream) {
            int64_t tiling_result = tiling_fn(&tiling_data, &workspace_size, &block_dim, nullptr);
        auto *asc_input0 = in_ptr0;
        auto *asc_input1 = in_ptr1;
        auto *asc_input2 = in_ptr2;
        auto *asc_input3 = in_ptr3;
        auto *asc_input4 = in_ptr4;
        auto *asc_input5 = in_ptr5;
        auto *asc_output0 = out_ptr3;
        auto *asc_output1 = out_ptr4;
        auto *asc_output2 = out_ptr5;
        auto *asc_output3 = in_out_ptr0;
        int64_t inner_result = launch_fn(block_dim, current_stream, asc_input0, asc_input1, asc_input2, asc_input3, asc_input4, asc_input5, asc_output0, asc_output1, asc_output2, asc_output3, workspace, &tiling_data);
}
extern "C" int wrapper(void *in_out_ptr0, void *in_ptr0, void *in_ptr1, void *in_ptr2, void *in_ptr3, void *in_ptr4, void *in_ptr5, void *out_ptr3, void *out_ptr4, void *out_ptr5, void *stream) {
        return wrapper_task_queue2(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, in_ptr3, in_ptr4, in_ptr5, out_ptr3, out_ptr4, out_ptr5, stream);
    return wrapper_task_queue01(in_out_ptr0, in_ptr0, in_ptr1, in_ptr2, in_ptr3, in_ptr4, in_ptr5, out_ptr3, out_ptr4, out_ptr5, stream);
}
'''
autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc = async_compile_ascendc(globals().get('async_compile', None), autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc_artifacts)


async_compile.wait(globals())
del async_compile

def call(args):
    arg0_1, arg1_1, arg2_1, arg3_1, arg4_1 = args
    args.clear()
    # Topologically Sorted Source Nodes: [add_, pow_2, pow_1], Original ATen: [aten.add, aten.pow, aten.copy_]
    # Source node to ATen node mapping:
    #   add_ => add
    #   pow_1 => pow_1
    #   pow_2 => pow_2
    # Graph fragment:
    #   %add : [num_users=3] = call_function[target=torch.ops.aten.add.Tensor](args = (%arg0_1, 1), kwargs = {})
    #   %pow_2 : [num_users=1] = call_function[target=torch.ops.aten.pow.Scalar](args = (0.9, %add), kwargs = {})
    #   %pow_1 : [num_users=1] = call_function[target=torch.ops.aten.pow.Scalar](args = (0.999, %add), kwargs = {})
    #   %copy_ : [num_users=0] = call_function[target=torch.ops.aten.copy_.default](args = (%arg0_1, %add), kwargs = {})
    buf0 = empty_strided_cpu((), (), torch.float32)
    buf3 = empty_strided_cpu((), (), torch.float32)
    autofused_add_copy__pow_830ee73e1dd9fac4175064fbb4c53991(arg0_1, buf0, buf3, arg0_1)
    del arg0_1
    # Topologically Sorted Source Nodes: [add_, pow_2, sub_1], Original ATen: [aten.add, aten.pow, aten.rsub]
    buf1 = torch.ops.aten.rsub.Scalar(buf0, 1)
    del buf0
    buf2 = buf1
    assert_alignment(buf2, 16, 'torch.ops.aten.rsub.Scalar')
    del buf1
    # Topologically Sorted Source Nodes: [add_, pow_1, sub], Original ATen: [aten.add, aten.pow, aten.rsub]
    buf4 = torch.ops.aten.rsub.Scalar(buf3, 1)
    buf5 = buf4
    assert_alignment(buf5, 16, 'torch.ops.aten.rsub.Scalar')
    del buf4
    # Topologically Sorted Source Nodes: [mul_, mul__1, mul, add__1, truediv_1, mul_3, mul__2, mul_1, mul_2, add__2, truediv, sqrt, denom, truediv_2, sub_, pow_3, sum_1, sqrt_1], Original ATen: [aten.mul, aten.add, aten.div, aten.sqrt, aten.sub, aten.pow, aten.sum, aten.copy_]
    # Source node to ATen node mapping:
    #   add__1 => add_1
    #   add__2 => add_2
    #   denom => add_3
    #   mul => mul_2
    #   mul_ => mul
    #   mul_1 => mul_4
    #   mul_2 => mul_5
    #   mul_3 => mul_6
    #   mul__1 => mul_1
    #   mul__2 => mul_3
    #   pow_3 => pow_3
    #   sqrt => sqrt
    #   sqrt_1 => sqrt_1
    #   sub_ => sub
    #   sum_1 => sum_1
    #   truediv => div
    #   truediv_1 => div_1
    #   truediv_2 => div_2
    # Graph fragment:
    #   %mul : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg1_1, 0.999), kwargs = {})
    #   %mul_1 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg2_1, 0.9), kwargs = {})
    #   %mul_2 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg3_1, 0.1), kwargs = {})
    #   %add_1 : [num_users=2] = call_function[target=torch.ops.aten.add.Tensor](args = (%mul_1, %mul_2), kwargs = {})
    #   %div_1 : [num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%add_1, %rsub_1), kwargs = {})
    #   %mul_6 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%div_1, 0.01), kwargs = {})
    #   %mul_3 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg4_1, 0.999), kwargs = {})
    #   %mul_4 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%arg3_1, %arg3_1), kwargs = {})
    #   %mul_5 : [num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul_4, 0.001), kwargs = {})
    #   %add_2 : [num_users=2] = call_function[target=torch.ops.aten.add.Tensor](args = (%mul_3, %mul_5), kwargs = {})
    #   %div : [num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%add_2, %rsub), kwargs = {})
    #   %sqrt : [num_users=1] = call_function[target=torch.ops.aten.sqrt.default](args = (%div,), kwargs = {})
    #   %add_3 : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%sqrt, 1e-08), kwargs = {})
    #   %div_2 : [num_users=1] = call_function[target=torch.ops.aten.div.Tensor](args = (%mul_6, %add_3), kwargs = {})
    #   %sub : [num_users=1] = call_function[target=torch.ops.aten.sub.Tensor](args = (%mul, %div_2), kwargs = {})
    #   %pow_3 : [num_users=1] = call_function[target=torch.ops.aten.pow.Tensor_Scalar](args = (%arg3_1, 2), kwargs = {})
    #   %sum_1 : [num_users=1] = call_function[target=torch.ops.aten.sum.default](args = (%pow_3,), kwargs = {})
    #   %sqrt_1 : [num_users=1] = call_function[target=torch.ops.aten.sqrt.default](args = (%sum_1,), kwargs = {})
    #   %copy__1 : [num_users=0] = call_function[target=torch.ops.aten.copy_.default](args = (%arg1_1, %sub), kwargs = {})
    #   %copy__2 : [num_users=0] = call_function[target=torch.ops.aten.copy_.default](args = (%arg2_1, %add_1), kwargs = {})
    #   %copy__3 : [num_users=0] = call_function[target=torch.ops.aten.copy_.default](args = (%arg4_1, %add_2), kwargs = {})
    buf6 = buf3; del buf3  # reuse
    buf24 = buf6; del buf6  # reuse
    autofused_add_copy__div_mul_pow_sqrt_sub_sum_1dcabf6dbd9a1ed935e840e4fa945dcc(buf24, arg3_1, arg1_1, arg2_1, buf2, arg4_1, buf5, arg1_1, arg2_1, arg4_1)
    del arg1_1
    del arg2_1
    del arg3_1
    del arg4_1
    return (buf24, )


def benchmark_compiled_module(times=10, repeat=10):
    from torch._dynamo.testing import rand_strided
    from torch._inductor.utils import print_performance
    arg0_1 = rand_strided((), (), device='cpu', dtype=torch.float32)
    arg1_1 = rand_strided((6, 10), (10, 1), device='cpu', dtype=torch.float32)
    arg2_1 = rand_strided((6, 10), (10, 1), device='cpu', dtype=torch.float32)
    arg3_1 = rand_strided((6, 10), (10, 1), device='cpu', dtype=torch.float32)
    arg4_1 = rand_strided((6, 10), (10, 1), device='cpu', dtype=torch.float32)
    fn = lambda: call([arg0_1, arg1_1, arg2_1, arg3_1, arg4_1])
    return print_performance(fn, times=times, repeat=repeat)


if __name__ == "__main__":
    from torch._inductor.wrapper_benchmark import compiled_module_main
    compiled_module_main('None', benchmark_compiled_module)
