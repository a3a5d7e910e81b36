//! Profiles: checked, captured, and read and written as TOML.

use tidegate_sim::{Profile, Sim};

#[test]
fn capturing_a_simulator_gives_its_profile_back() {
    for profile in Profile::all() {
        // The seed with which `hostile` has its nominal subgroup size.
        let sim = Sim::builder().seed(3).profile(profile.clone()).build().unwrap();
        let captured = Profile::capture(&sim);
        let told = |all: Profile| (all.name, all.info, all.queues, all.memory_types, all.formats);
        assert_eq!(Profile::named(&profile.name).as_ref(), Some(&profile));
        assert_eq!(told(captured), told(profile));
    }
}

#[test]
fn a_malformed_profile_is_refused_with_its_rule() {
    type Edit = fn(&mut Profile);
    let edits: [(&str, Edit); 8] = [
        ("first queue", |profile| profile.queues.clear()),
        ("at most 8 queues", |profile| profile.queues = vec![profile.queues[0]; 9]),
        ("host-visible", |profile| profile.memory_types.clear()),
        ("one size", |profile| profile.memory_types[3].heap_bytes = 1),
        ("non_coherent_atom", |profile| profile.info.non_coherent_atom = 0),
        ("subgroup_size", |profile| profile.info.max_subgroup_size = 256),
        ("timestamp_bits", |profile| profile.info.timestamp_bits = 65),
        ("timestamp_period_fs", |profile| profile.info.timestamp_period_fs = 0),
    ];
    for (rule, edit) in edits {
        let mut profile = Profile::discrete();
        edit(&mut profile);
        let error = Sim::builder().profile(profile).build().unwrap_err();
        assert!(error.to_string().contains(rule), "{error}");
    }
}

#[cfg(feature = "toml")]
#[test]
fn a_profile_survives_toml_also_with_crlf_and_a_byte_order_mark() {
    let mut odd = Profile::discrete();
    (odd.name, odd.info.max_allocation_bytes) = ("\"名\"\\".into(), u64::MAX);
    for profile in Profile::all().into_iter().chain([odd]) {
        let text = profile.to_toml().unwrap();
        assert_eq!(Profile::from_toml(&text).as_ref(), Ok(&profile));
        assert_eq!(
            Profile::from_toml(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            Ok(profile)
        );
    }
    let short = Profile::from_toml("version = 1\nname = 'minimum'\nlimits.max_sets = 4");
    assert_eq!(short, Ok(Profile::minimum()));
}

#[cfg(feature = "toml")]
#[test]
fn a_mistake_in_toml_is_named_with_its_line() {
    let cases = [
        ("name = 'x'", "missing field `version`", ""),
        ("\nversion = 2\nnew = 1", "version 2 is unknown", "line 2"),
        ("version = 1\n[limits]\nmax_set = 4", "unknown field `max_set`", "line 3"),
        ("version = 1\nfeatures = [\n'Int9']", "\"Int9\" is not one of", "line 3"),
        ("version = 1\nmax_allocations = -1", "expected u32", "line 2"),
        ("version = 1\nname\u{a0}= 'x'", "U+00A0", "line 2"),
        ("version = 1\nqueues = []", "a first queue", "line 2"),
        (&"#".repeat(2 << 20), "at most 1 MiB", ""),
    ];
    for (text, cause, line) in cases {
        let error = Profile::from_toml(text).unwrap_err();
        if !line.is_empty() {
            assert_eq!(error.line().map(|number| format!("line {number}")).as_deref(), Some(line));
        }
        let error = error.to_string();
        assert!(error.contains(cause) && error.contains(line), "{error}");
    }
}

#[test]
fn descriptor_indexing_is_simulated_in_full_and_a_raspberry_pi_has_none() {
    let count = |profile: Profile| {
        profile.info.features.iter().filter(|it| it.name().ends_with("Indexing")).count()
    };
    assert_eq!([Profile::discrete(), Profile::raspberry_pi()].map(count), [12, 0]);
}
