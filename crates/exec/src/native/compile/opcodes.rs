//! The vector instructions that AVX2 and AVX-512 both have.

use iced_x86::Code;

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    pub avx2: Code,
    pub avx512: Code,
}

macro_rules! opcodes {
    ($($name:ident $avx2:ident $avx512:ident)*) => {
        $(pub(super) const $name: Opcode = Opcode { avx2: Code::$avx2, avx512: Code::$avx512 };)*
    };
}

opcodes! {
    LOAD           VEX_Vmovdqu_ymm_ymmm256               EVEX_Vmovdqu32_zmm_k1z_zmmm512
    STORE          VEX_Vmovdqu_ymmm256_ymm               EVEX_Vmovdqu32_zmmm512_k1z_zmm
    BROADCAST      VEX_Vpbroadcastd_ymm_xmmm32           EVEX_Vpbroadcastd_zmm_k1z_xmmm32
    FIRST_LANE     VEX_Vmovd_rm32_xmm                    EVEX_Vmovd_rm32_xmm
    ANY_LOW_LANE   VEX_Vpextrd_rm32_xmm_imm8             EVEX_Vpextrd_rm32_xmm_imm8
    PERMUTE        VEX_Vpermd_ymm_ymm_ymmm256            EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32
    EXTRACT_HALF   VEX_Vextracti128_xmmm128_ymm_imm8     EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8
    INSERT_HALF    VEX_Vinserti128_ymm_ymm_xmmm128_imm8  EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8

    ADD            VEX_Vpaddd_ymm_ymm_ymmm256            EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32
    SUB            VEX_Vpsubd_ymm_ymm_ymmm256            EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32
    AND            VEX_Vpand_ymm_ymm_ymmm256             EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32
    NOT_AND        VEX_Vpandn_ymm_ymm_ymmm256            EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32
    OR             VEX_Vpor_ymm_ymm_ymmm256              EVEX_Vpord_zmm_k1z_zmm_zmmm512b32
    XOR            VEX_Vpxor_ymm_ymm_ymmm256             EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32
    SLL            VEX_Vpsllvd_ymm_ymm_ymmm256           EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32
    SRL            VEX_Vpsrlvd_ymm_ymm_ymmm256           EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32
    SRA            VEX_Vpsravd_ymm_ymm_ymmm256           EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32
    SLL_BY         VEX_Vpslld_ymm_ymm_imm8               EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8
    SRL_BY         VEX_Vpsrld_ymm_ymm_imm8               EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8
    SRA_BY         VEX_Vpsrad_ymm_ymm_imm8               EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8
    SRL_PAIRS_BY   VEX_Vpsrlq_ymm_ymm_imm8               EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8
    SLL_PAIRS_BY   VEX_Vpsllq_ymm_ymm_imm8               EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8
    MIN            VEX_Vpminsd_ymm_ymm_ymmm256           EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32
    MAX            VEX_Vpmaxsd_ymm_ymm_ymmm256           EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32
    MINU           VEX_Vpminud_ymm_ymm_ymmm256           EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32
    MAXU           VEX_Vpmaxud_ymm_ymm_ymmm256           EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32
    MUL            VEX_Vpmulld_ymm_ymm_ymmm256           EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32
    MUL_EVEN       VEX_Vpmuldq_ymm_ymm_ymmm256           EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64
    MULU_EVEN      VEX_Vpmuludq_ymm_ymm_ymmm256          EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64

    FADD           VEX_Vaddps_ymm_ymm_ymmm256            EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er
    FSUB           VEX_Vsubps_ymm_ymm_ymmm256            EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er
    FMUL           VEX_Vmulps_ymm_ymm_ymmm256            EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er
    FDIV           VEX_Vdivps_ymm_ymm_ymmm256            EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er
    FSQRT          VEX_Vsqrtps_ymm_ymmm256               EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er
    FMIN           VEX_Vminps_ymm_ymm_ymmm256            EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae
    FMAX           VEX_Vmaxps_ymm_ymm_ymmm256            EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae
    FMADD          VEX_Vfmadd231ps_ymm_ymm_ymmm256       EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er
    FMSUB          VEX_Vfmsub231ps_ymm_ymm_ymmm256       EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er
    FNMADD         VEX_Vfnmadd231ps_ymm_ymm_ymmm256      EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er
    FNMSUB         VEX_Vfnmsub231ps_ymm_ymm_ymmm256      EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er
    ROUND          VEX_Vcvtps2dq_ymm_ymmm256             EVEX_Vcvtps2dq_zmm_k1z_zmmm512b32_er
    TRUNCATE       VEX_Vcvttps2dq_ymm_ymmm256            EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae
    TO_FLOAT       VEX_Vcvtdq2ps_ymm_ymmm256             EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er
    TO_DOUBLES     VEX_Vcvtdq2pd_ymm_xmmm128             EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er
    DIV_DOUBLES    VEX_Vdivpd_ymm_ymm_ymmm256            EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er
    FROM_DOUBLES   VEX_Vcvttpd2dq_xmm_ymmm256            EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae
}
