class <lambda>(torch.nn.Module):
    def forward(self, arg0_1: "Sym(s7)", arg1_1: "Sym(s44)", arg2_1: "f32[s7, s44]"):
        # File: /home/user/project/net.py:7 in entropy, code: return -(p * torch.log(p)).sum(-1)
        log: "f32[s7, s44]" = torch.ops.aten.log.default(arg2_1)
        mul_2: "f32[s7, s44]" = torch.ops.aten.mul.Tensor(arg2_1, log);  arg2_1 = log = None
        sum_1: "f32[s7]" = torch.ops.aten.sum.dim_IntList(mul_2, [-1]);  mul_2 = None
        neg: "f32[s7]" = torch.ops.aten.neg.default(sum_1);  sum_1 = None
        return (neg,)
