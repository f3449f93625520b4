source_filename = "new.c"
target triple = "x86_64-pc-linux-gnu"
module asm(target_features: "+sse,+sse2", target_cpu: "x86-64")
    ".globl marker"
    "marker:"

@limits = constant [3 x double] [double -inf, double +qnan, double -snan(0x1F)]

define <2 x float> @turn(float %x, <2 x float> %v) #0 {
  %a = fmul float %x, f0x3F490FDB
  %b = call float @llvm.minnum.f32(float noundef +inf, float noundef f0x3C23D70A)
  %c = fadd <2 x float> %v, splat (float +nan(0x7))
  %d = fsub float -0x1.8p-3, %a
  ret <2 x float> %c
}

declare float @llvm.minnum.f32(float, float)

attributes #0 = { denormal_fpenv(preservesign|ieee, float: ieee) }
