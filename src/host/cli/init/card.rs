//! Gets the GPU for `init`, from the flags or by asking the user.

use std::io::{self, IsTerminal};

use super::Arguments;
use crate::base::files;
use crate::host::nvidia_smi;
use crate::project::set_up::ChosenCard;
use crate::project::settings::Vram;
use crate::report::inert;

pub fn given_card(Arguments { gpu, vram, .. }: Arguments) -> Result<ChosenCard, String> {
    if vram.as_deref().map(str::parse) != Some(Ok(Vram::Auto)) {
        return ChosenCard::new(gpu, vram);
    }
    let mut budget = nvidia_smi::budget(0)?;
    budget.card = gpu.or(budget.card);
    Ok(ChosenCard::of_machine(&budget))
}

pub fn ask_for_card() -> Result<ChosenCard, String> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(ChosenCard::default());
    }
    loop {
        eprint!(
            "Which GPU are the nets for? Give a name (gtx1080ti), a size (8GiB), or nothing to skip: "
        );
        let mut answer = String::new();
        io::stdin()
            .read_line(&mut answer)
            .map_err(|error| format!("cannot read the answer: {}", files::reason(&error)))?;
        match ChosenCard::of_answer(&answer) {
            Ok(card) => return Ok(card),
            Err(reason) => eprintln!("{}", inert(&reason)),
        }
    }
}
