//! Subgroup operations, all expressed through a shuffle and a fold.

use alloc::{vec, vec::Vec};
use spirv::{BuiltIn, GroupOperation, Op};

use super::{Decoder, module::Ins, numbers::Scalar, types::Num};
use crate::{
    code::{Combine, Operation, POSITION, Reg, Scan, ZERO},
    error::{Result, malformed, unsupported},
    math::{Form, Math},
};

/// The first operand after the scope.
const FIRST: usize = 3;

fn reduction(op: Op) -> Option<Math> {
    Some(match op {
        Op::GroupNonUniformIAdd => Math::Add,
        Op::GroupNonUniformFAdd => Math::FAdd,
        Op::GroupNonUniformIMul => Math::Mul,
        Op::GroupNonUniformFMul => Math::FMul,
        Op::GroupNonUniformSMin => Math::SMin,
        Op::GroupNonUniformUMin => Math::UMin,
        Op::GroupNonUniformFMin => Math::FMin,
        Op::GroupNonUniformSMax => Math::SMax,
        Op::GroupNonUniformUMax => Math::UMax,
        Op::GroupNonUniformFMax => Math::FMax,
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => Math::And,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => Math::Or,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => Math::Xor,
        _ => return None,
    })
}

/// What an instruction of the first subgroup extensions became; the later one has a scope.
fn successor(op: Op) -> Option<Op> {
    Some(match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformBroadcast,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn subgroup(&mut self, ins: Ins<'_>) -> Result<bool> {
        if let Some(op) = successor(ins.op) {
            let words = [&[ins.word(0)?, ins.word(1)?, 0], ins.rest(2)].concat();
            return self.subgroup(Ins { op, words: &words });
        }
        let result = match ins.op {
            Op::GroupNonUniformQuadAllKHR => {
                vec![self.fold_lanes(Math::And, self.scalar(ins, 2)?, Scan::All, 4)]
            }
            Op::GroupNonUniformQuadAnyKHR => {
                vec![self.fold_lanes(Math::Or, self.scalar(ins, 2)?, Scan::All, 4)]
            }
            Op::GroupNonUniformElect => {
                let lanes = [self.first_active(), self.subgroup_lane()];
                vec![Scalar::word(self.build.narrow(Math::Eq, &lanes))]
            }
            Op::GroupNonUniformAll => vec![self.reduce(Math::And, self.scalar(ins, FIRST)?)],
            Op::GroupNonUniformAny => vec![self.reduce(Math::Or, self.scalar(ins, FIRST)?)],
            Op::GroupNonUniformAllEqual => vec![self.all_equal(ins)?],
            Op::GroupNonUniformBallot => self.ballot(self.scalar(ins, FIRST)?),
            Op::GroupNonUniformInverseBallot
            | Op::GroupNonUniformBallotBitExtract
            | Op::GroupNonUniformBallotBitCount
            | Op::GroupNonUniformBallotFindLSB
            | Op::GroupNonUniformBallotFindMSB => vec![self.read_ballot(ins)?],
            _ => match (reduction(ins.op), self.source_lane(ins)?) {
                (Some(math), _) => self.group_arithmetic(ins, math)?,
                (None, Some(source)) => self.shuffle(ins, source)?,
                (None, None) => return Ok(false),
            },
        };
        self.define_components(ins, &result).map(|()| true)
    }

    pub(super) fn subgroup_lane(&mut self) -> Reg {
        self.build.with_constant(Math::UMod, POSITION, self.target.subgroup_size)
    }

    /// One of the built-in masks, or `None` for another built-in.
    pub(super) fn subgroup_mask(&mut self, built_in: BuiltIn) -> Option<[Reg; 4]> {
        let lane = self.subgroup_lane();
        let next = self.build.with_constant(Math::Add, lane, 1);
        let size = self.build.constant(self.target.subgroup_size);
        let (start, end) = match built_in {
            BuiltIn::SubgroupEqMask => (lane, next),
            BuiltIn::SubgroupGeMask => (lane, size),
            BuiltIn::SubgroupGtMask => (next, size),
            BuiltIn::SubgroupLeMask => (ZERO, next),
            BuiltIn::SubgroupLtMask => (ZERO, lane),
            _ => return None,
        };
        Some(self.lane_range(start, end))
    }

    /// The ballot in which lanes `start..end` are set.
    fn lane_range(&mut self, start: Reg, end: Reg) -> [Reg; 4] {
        [0, 32, 64, 96].map(|first| {
            if first >= self.target.subgroup_size {
                return ZERO;
            }
            let below =
                [start, end].map(|lane| self.build.with_constant(Math::LowBits, lane, first));
            self.build.narrow(Math::Xor, &below)
        })
    }

    fn only_lane(&mut self, lane: Reg) -> [Reg; 4] {
        let next = self.build.with_constant(Math::Add, lane, 1);
        self.lane_range(lane, next)
    }

    fn identity(&mut self, math: Math, num: Num) -> Scalar {
        match math {
            Math::FMul => self.build.float(num, 1.0),
            Math::FMin => self.build.float(num, f64::INFINITY),
            Math::FMax => self.build.float(num, f64::NEG_INFINITY),
            Math::Mul => self.build.bits(num, 1),
            Math::And | Math::UMin => self.build.bits(num, u64::MAX),
            Math::SMin => self.build.bits(num, num.all_ones() >> 1),
            Math::SMax => self.build.bits(num, 1 << (num.bits - 1)),
            _ => self.build.bits(num, 0),
        }
    }

    fn fold_lanes(&mut self, math: Math, value: Scalar, scan: Scan, cluster: u32) -> Scalar {
        let identity = self.identity(math, value.num);
        let args = [value, identity].map(|arg| self.build.widen(arg, math.forms().0));
        let combine = Combine { math, wide: value.num.bits == 64 };
        let too_wide = self.build.constant((cluster > self.target.subgroup_size).into());
        let cluster = cluster.clamp(1, self.target.subgroup_size) as u8;
        let regs =
            self.build.compute(Operation::Fold { combine, scan, cluster }, args.as_flattened(), 0);
        let result = self.build.shrink(regs, value.num);
        self.build.guard(result, too_wide, "a cluster that is larger than its subgroup")
    }

    fn reduce(&mut self, math: Math, value: Scalar) -> Scalar {
        self.fold_lanes(math, value, Scan::All, self.target.subgroup_size)
    }

    fn first_active(&mut self) -> Reg {
        let lane = Scalar::word(self.subgroup_lane());
        self.reduce(Math::UMin, lane).low()
    }

    /// `word`, which is undefined for this `cause` unless the subgroup's active lanes agree on it.
    pub(super) fn uniform(&mut self, word: Reg, cause: &'static str) -> Reg {
        if self.build.known(word).is_some() {
            return word;
        }
        let least = self.reduce(Math::UMin, Scalar::word(word)).low();
        let differs = self.build.narrow(Math::Ne, &[word, least]);
        self.build.guard_word(word, differs, cause)
    }

    fn scan(&self, ins: Ins<'_>) -> Result<(Scan, u32)> {
        match GroupOperation::from_u32(ins.word(FIRST)?) {
            Some(GroupOperation::Reduce) => Ok((Scan::All, self.target.subgroup_size)),
            Some(GroupOperation::InclusiveScan) => Ok((Scan::Inclusive, self.target.subgroup_size)),
            Some(GroupOperation::ExclusiveScan) => Ok((Scan::Exclusive, self.target.subgroup_size)),
            Some(GroupOperation::ClusteredReduce) => {
                Ok((Scan::All, self.constant(ins.word(FIRST + 2)?)?))
            }
            _ => unsupported(format_args!("group operation {}", ins.word(FIRST)?)),
        }
    }

    fn group_arithmetic(&mut self, ins: Ins<'_>, math: Math) -> Result<Vec<Scalar>> {
        let (scan, cluster) = self.scan(ins)?;
        let mut values = self.operand(ins, FIRST + 1)?;
        for value in &mut values {
            *value = self.fold_lanes(math, *value, scan, cluster);
        }
        Ok(values)
    }

    /// The lane that a broadcast or shuffle reads, or `None` for another instruction.
    fn source_lane(&mut self, ins: Ins<'_>) -> Result<Option<Reg>> {
        let math = match ins.op {
            Op::GroupNonUniformBroadcastFirst => return Ok(Some(self.first_active())),
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => {
                return Ok(Some(self.scalar(ins, FIRST + 1)?.low()));
            }
            Op::GroupNonUniformRotateKHR => {
                let size = ins
                    .words
                    .get(FIRST + 2)
                    .map_or(Ok(self.target.subgroup_size), |&id| self.constant(id))?;
                let (lane, delta) = (self.subgroup_lane(), self.scalar(ins, FIRST + 1)?.low());
                let delta = self.uniform(delta, "a rotation whose distance differs between lanes");
                let moved = self.build.narrow(Math::Add, &[lane, delta]);
                let within = size.wrapping_sub(1);
                let parts = [(moved, within), (lane, !within)]
                    .map(|(reg, mask)| self.build.with_constant(Math::And, reg, mask));
                return Ok(Some(self.build.narrow(Math::Or, &parts)));
            }
            Op::GroupNonUniformShuffleXor | Op::GroupNonUniformQuadSwap => Math::Xor,
            Op::GroupNonUniformShuffleUp => Math::Sub,
            Op::GroupNonUniformShuffleDown | Op::GroupNonUniformQuadBroadcast => {
                Math::AddSaturating
            }
            _ => return Ok(None),
        };
        let (mut operand, mut lane) = (self.scalar(ins, FIRST + 1)?.low(), self.subgroup_lane());
        match ins.op {
            Op::GroupNonUniformQuadSwap => {
                operand = self.build.with_constant(Math::Add, operand, 1)
            }
            Op::GroupNonUniformQuadBroadcast => {
                lane = self.build.with_constant(Math::And, lane, !3);
                let (inside, absent) = (
                    self.build.with_constant(Math::ULt, operand, 4),
                    self.build.constant(u32::MAX),
                );
                operand = self.build.narrow(Math::Select, &[inside, operand, absent]);
            }
            _ => {}
        }
        Ok(Some(self.build.narrow(math, &[lane, operand])))
    }

    fn shuffle(&mut self, ins: Ins<'_>, source: Reg) -> Result<Vec<Scalar>> {
        let site = self.build.sites.site(
            None,
            "a shuffle from a lane that is inactive or does not exist",
            0,
            None,
        );
        self.map(ins, FIRST, &|build, [mut value]| {
            for reg in &mut value.regs[..value.num.words()] {
                let [word] = build.compute(Operation::Shuffle, &[*reg, source], site);
                *reg = build.trim(word, value.num);
            }
            value
        })
    }

    fn all_equal(&mut self, ins: Ins<'_>) -> Result<Scalar> {
        let source = self.first_active();
        let mut same = self.shuffle(ins, source)?;
        for (first, own) in same.iter_mut().zip(self.operand(ins, FIRST)?) {
            *first =
                self.build.math(if own.num.float { Math::FEq } else { Math::Eq }, &[*first, own]);
        }
        let all = self.build.fold(Math::And, &same);
        Ok(self.reduce(Math::And, all))
    }

    fn ballot(&mut self, vote: Scalar) -> Vec<Scalar> {
        let lane = self.subgroup_lane();
        let word = self.only_lane(lane).map(|bit| match bit {
            ZERO => Scalar::word(ZERO),
            _ => {
                let cast = self.build.narrow(Math::Select, &[vote.low(), bit, ZERO]);
                self.reduce(Math::Or, Scalar::word(cast))
            }
        });
        word.into()
    }

    fn read_ballot(&mut self, ins: Ins<'_>) -> Result<Scalar> {
        let (lane, size) = (self.subgroup_lane(), self.build.constant(self.target.subgroup_size));
        let (mask, at) = match ins.op {
            Op::GroupNonUniformInverseBallot => (self.only_lane(lane), FIRST),
            Op::GroupNonUniformBallotBitExtract => {
                (self.only_lane(self.scalar(ins, FIRST + 1)?.low()), FIRST)
            }
            Op::GroupNonUniformBallotBitCount => {
                let end = match self.scan(ins)?.0 {
                    Scan::All => size,
                    Scan::Inclusive => self.build.with_constant(Math::Add, lane, 1),
                    Scan::Exclusive => lane,
                };
                (self.lane_range(ZERO, end), FIRST + 1)
            }
            _ => (self.lane_range(ZERO, size), FIRST),
        };
        let Ok(ballot) = <[Scalar; 4]>::try_from(self.operand(ins, at)?) else {
            return malformed("a ballot has four components");
        };
        let (measure, combine) = match ins.op {
            Op::GroupNonUniformBallotFindLSB => (Math::FindLsb, Math::UMin),
            Op::GroupNonUniformBallotFindMSB => (Math::FindUMsb, Math::SMax),
            _ => (Math::BitCount, Math::Add),
        };
        let build = &mut self.build;
        let parts = [0, 1, 2, 3].map(|i| {
            let bits = build.narrow(Math::And, &[ballot[i].low(), mask[i]]);
            let part = build.narrow(measure, &[bits]);
            // "Not found" is all ones and stays so.
            let first_lane = if measure == Math::BitCount { 0 } else { 32 * i as u32 };
            Scalar::word(build.with_constant(Math::Or, part, first_lane))
        });
        let result = build.fold(combine, &parts);
        let (missing, cause) = match ins.op {
            Op::GroupNonUniformBallotBitExtract => {
                let index = self.scalar(ins, FIRST + 1)?.low();
                (
                    self.build.narrow(Math::ULe, &[size, index]),
                    "the bit of a ballot for a lane that does not exist",
                )
            }
            _ if measure == Math::BitCount => (ZERO, ""),
            _ => (
                build.with_constant(Math::Eq, result.low(), u32::MAX),
                "a search of an empty ballot",
            ),
        };
        let result = self.build.convert(result, self.result_num(ins)?, Form::Unsigned);
        Ok(self.build.guard(result, missing, cause))
    }
}
