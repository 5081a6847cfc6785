# (cut to its sizes and its call)
if __name__ == '__main__':
    from torch._dynamo.testing import rand_strided
    ks0 = s97 = 4
    ks1 = s52 = 7
    arg1_1 = rand_strided((s97,), (1,), device='cpu', dtype=torch.float32)
    arg3_1 = rand_strided((s52,), (1,), device='cpu', dtype=torch.float32)
    buf0 = rand_strided((s97, s52), (s52, 1), device='cpu', dtype=torch.float32)

    # (profiler set-up cut)
    autofused_mul_f23c4387287c27fd848feb9a3575b67f(arg1_1, arg3_1, buf0, s97, s52)
