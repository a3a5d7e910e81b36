//! Calls of `debugPrintfEXT`.

use alloc::vec::Vec;

use super::{Decoder, module::Ins, types::Num};
use crate::code::{Operation, Print, PrintArgument};
use crate::error::{Result, malformed};
use crate::math::Form;

impl Decoder<'_> {
    pub(super) fn print(&mut self, ins: Ins<'_>) -> Result<()> {
        let Some(format) =
            self.text(ins.word(4)?).map(|name| self.build.sites.names[name as usize].clone())
        else {
            return malformed("debugPrintfEXT needs a format string");
        };
        self.spend(format.len() / 4)?;
        let (mut arguments, mut regs) = (Vec::new(), Vec::new());
        for &id in ins.rest(5) {
            let parts = self.portable(id)?.value()?.components()?;
            self.spend(parts.len())?;
            let Num { float, bits, .. } = parts[0].num;
            arguments.push(PrintArgument { components: parts.len() as u32, float, bits });
            for part in parts {
                regs.extend(
                    if float { self.build.convert(part, Num::DOUBLE, Form::Float) } else { part }
                        .regs,
                );
            }
        }
        let first = self.build.stage(&regs);
        self.build.emit(Operation::Print(self.prints.len() as u32), &[], &[first], 0);
        self.prints.push(Print { format: (*format).into(), arguments });
        Ok(())
    }
}
