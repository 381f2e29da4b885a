//! Builds clap arguments from the model options (such as `--gpu`) and from enums whose values are given by name.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::base::keyword::Keyword;
use crate::lint::rules;
use crate::project::settings::{Flag, Form, ModelOptions, Selector};

impl clap::Args for ModelOptions {
    fn augment_args(command: Command) -> Command {
        command
            .next_help_heading("The model")
            .args(Self::flags().into_iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ModelOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Self::default();
        options.update_from_arg_matches(matches)?;
        Ok(options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in Self::flags() {
            for text in matches.get_raw(flag.name).into_iter().flatten() {
                (flag.set)(self, text)
                    .map_err(|reason| clap::Error::raw(ErrorKind::ValueValidation, reason))?;
            }
        }
        Ok(())
    }
}

/// Builds the clap argument for a flag. It gets a value parser, so that clap's error for a bad
/// value names the flag.
fn argument(flag: Flag) -> Arg {
    let action = if flag.is_repeatable {
        ArgAction::Append
    } else {
        ArgAction::Set
    };
    let argument = Arg::new(flag.name)
        .long(flag.name)
        .value_name(flag.value_name)
        .help(flag.help)
        .action(action);
    let check = move |text: &str| (flag.set)(&mut ModelOptions::default(), text.as_ref());
    match flag.form {
        Form::Switch => argument
            .value_name(None)
            .num_args(0)
            .default_missing_value("true"),
        Form::Text => argument.value_parser(check),
        Form::Integer => argument.value_parser(check).allow_negative_numbers(true),
        Form::Path => argument.value_parser(value_parser!(PathBuf)),
        Form::Words(words) => argument
            .value_parser(PossibleValuesParser::new(words))
            .ignore_case(true),
    }
}

pub fn keyword<K: Keyword>() -> impl TypedValueParser<Value = K> {
    let values = K::ALL.iter().map(|value| match value.help() {
        Some(help) => PossibleValue::new(value.word()).help(help),
        None => PossibleValue::new(value.word()),
    });
    PossibleValuesParser::new(values).try_map(|word| K::from_word(&word).ok_or("unknown value"))
}

pub fn selector(text: &str) -> Result<Selector, String> {
    Selector::parse(text, rules::ids())
}
