//! Turns the registry into `Feature`s, and says which of them each SPIR-V declaration needs.
//!
//! A `Feature` is one of Vulkan's features, or an extension that has none.

use crate::Result;
use crate::choices::{FLOAT_CONTROLS, IMPLIED, NAMED, OWN_EXTENSIONS, is_left_out};
use crate::registry::{self, Extension, Registry, Structure, below, minor};
use heck::ToUpperCamelCase;
use roxmltree::Node;
use std::collections::BTreeMap;

/// What a declaration needs that every device takes.
const ALWAYS: &str = "Spirv";

/// Features of which a device needs any one. With none, the declaration is refused.
pub type AnyOf = Vec<String>;

pub struct ExtensionRow {
    pub variant: String,
    pub name: String,
    pub core_minor: Option<u32>,
    /// The feature that stands for an extension which has none.
    pub feature: Option<String>,
}

pub struct StructureRow {
    pub name: String,
    pub type_number: i32,
    /// The variant of the extension that adds it; `None` for a version's own structure.
    pub extension: Option<String>,
    pub members: Vec<(usize, String)>,
}

#[derive(Default)]
pub struct Tables {
    /// The features that are not written by hand, with Vulkan's name for each.
    pub features: Vec<(String, String)>,
    /// By number: the name, and what it needs.
    pub capabilities: BTreeMap<u32, (String, AnyOf)>,
    pub spirv_extensions: BTreeMap<String, AnyOf>,
    pub extensions: Vec<ExtensionRow>,
    pub structures: Vec<StructureRow>,
}

fn named(vulkan_name: &str) -> Option<String> {
    let found = NAMED.iter().find(|(_, names)| names.split(' ').any(|name| name == vulkan_name));
    found.map(|(feature, _)| feature.to_string())
}

/// The feature for a member of a structure. A vendor's ends in the vendor's name.
fn member_feature(structure: &str, member: &str) -> Option<String> {
    let vendor = match structure.rsplit_once("Features")?.1 {
        "KHR" | "EXT" => "",
        vendor => vendor,
    };
    let generated = || {
        let (first, rest) = member.strip_prefix("shader").unwrap_or(member).split_at(1);
        let name = format!("{}{rest}{}", first.to_uppercase(), vendor.to_upper_camel_case());
        // A name cannot start with a digit.
        if name.starts_with(char::is_numeric) { format!("Shader{name}") } else { name }
    };
    (!is_left_out(member)).then(|| named(member).unwrap_or_else(generated))
}

/// `VK_AMD_shader_ballot` gives `ShaderBallotAmd`.
fn variant_of(extension: &str) -> String {
    let (vendor, name) = extension.trim_start_matches("VK_").split_once('_').unwrap_or_default();
    let prefix = if name.starts_with(char::is_numeric) { "Has" } else { "" };
    format!("{prefix}{}{}", name.to_upper_camel_case(), vendor.to_upper_camel_case())
}

/// The extensions that an `<enable>` names.
fn extensions_in<'a>(enable: Node<'a, 'a>) -> impl Iterator<Item = &'a str> {
    let names = enable.attribute("extension").or(enable.attribute("requires"));
    names.unwrap_or_default().split(',').filter(|name| !name.is_empty() && minor(name).is_none())
}

impl Tables {
    pub fn new(registry: &Registry<'_>) -> Result<Self> {
        let mut tables = Self::default();
        let declarations = || registry.capabilities.iter().chain(&registry.spirv_extensions);
        let enables: Vec<_> = declarations().flat_map(|&it| below(it, "enable")).collect();
        let is_enabling = |member: &str| {
            named(member).is_some()
                || enables.iter().any(|it| it.attribute("feature") == Some(member))
        };
        let core = |name| registry.structure(name).ok_or(name);
        tables.add_structure(registry, &core("VkPhysicalDeviceFeatures")?, None, &is_enabling)?;
        for &extension in &registry.extensions {
            let name = extension.name();
            let members = registry.features_of(extension).map(|it| it.members).unwrap_or_default();
            let is_wanted = enables.iter().any(|&it| extensions_in(it).any(|other| other == name))
                || members.iter().any(|member| named(member).is_some())
                || OWN_EXTENSIONS.iter().any(|own| own.1 == name);
            if is_wanted && !is_left_out(name) {
                tables.add_extension(registry, extension)?;
            }
        }
        // Only this structure has some features of Vulkan 1.2. It comes last, and adds no others.
        let known: Vec<_> = tables.features.iter().map(|(_, name)| name.clone()).collect();
        let is_known =
            |member: &str| named(member).is_some() || known.iter().any(|it| it == member);
        tables.add_structure(
            registry,
            &core("VkPhysicalDeviceVulkan12Features")?,
            None,
            &is_known,
        )?;
        tables.check_dependencies(registry)?;
        tables.add_declarations(registry)?;
        Ok(tables)
    }

    fn add_feature(&mut self, feature: &str, vulkan_name: &str) {
        let is_known = |known: &str| known == feature;
        if !NAMED.iter().any(|it| is_known(it.0)) && !self.features.iter().any(|it| is_known(&it.0))
        {
            self.features.push((feature.into(), vulkan_name.into()));
        }
    }

    fn add_structure(
        &mut self,
        registry: &Registry<'_>,
        structure: &Structure<'_>,
        extension: Option<String>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let mut members = Vec::new();
        for (position, member) in structure.members.iter().enumerate() {
            if let Some(feature) = member_feature(structure.name, member)
                && is_wanted(member)
            {
                self.add_feature(&feature, member);
                members.push((position, feature));
            }
        }
        let (name, type_number) = (structure.name.into(), registry.type_number(structure)?);
        self.structures.push(StructureRow { name, type_number, extension, members });
        Ok(())
    }

    fn add_extension<'a>(&mut self, registry: &Registry<'a>, it: Extension<'a>) -> Result<()> {
        let (name, core_minor) = (it.name(), it.core_minor());
        let own = OWN_EXTENSIONS.iter().find(|own| own.1 == name).map(|own| own.0.to_string());
        let variant = own.clone().unwrap_or_else(|| variant_of(name));
        let mut feature = None;
        match registry.features_of(it) {
            Some(structure)
                if own.is_none() || structure.members.iter().any(|it| named(it).is_some()) =>
            {
                self.add_structure(registry, &structure, Some(variant.clone()), &|_| true)?;
            }
            None if own.is_none() && core_minor != Some(1) => {
                self.add_feature(feature.insert(named(name).unwrap_or(variant.clone())), name);
            }
            _ => {}
        }
        self.extensions.push(ExtensionRow { variant, name: name.into(), core_minor, feature });
        Ok(())
    }

    /// The backend enables every extension of the table that a device lists, and no other.
    fn check_dependencies(&self, registry: &Registry<'_>) -> Result<()> {
        let is_enabled = |name: &str| self.extensions.iter().any(|row| row.name == name);
        let mut enabled = registry.extensions.iter().filter(|it| is_enabled(it.name()));
        match enabled.find(|&&it| !registry.can_enable(it, &is_enabled)) {
            Some(it) => Err(format!("{} depends on more: add that, or leave it out", it.name()))?,
            None => Ok(()),
        }
    }

    fn add_declarations(&mut self, registry: &Registry<'_>) -> Result<()> {
        // SPIR-V has more capabilities than Vulkan takes, and a refusal should name them too.
        for capability in (0..=u16::MAX.into()).filter_map(spirv::Capability::from_u32) {
            self.capabilities.insert(capability as u32, (format!("{capability:?}"), Vec::new()));
        }
        for &element in &registry.capabilities {
            let (name, needs) = (registry::name(element), self.needs(registry, element));
            match name.parse::<spirv::Capability>() {
                Ok(known) => self.capabilities.entry(known as u32).or_default().1.extend(needs),
                Err(()) if needs.is_empty() => {}
                Err(()) => Err(format!("the crate `spirv` lacks the capability {name}"))?,
            }
        }
        for &element in &registry.spirv_extensions {
            let needs = self.needs(registry, element);
            self.spirv_extensions.insert(registry::name(element).into(), needs);
        }
        Ok(())
    }

    fn needs(&self, registry: &Registry<'_>, declaration: Node<'_, '_>) -> AnyOf {
        let enables = || below(declaration, "enable");
        let version = |enable: Node<'_, '_>| minor(enable.attribute("version")?);
        if enables().any(|it| version(it).is_some_and(|minor| minor <= 1))
            || enables().any(|it| it.attribute("extension") == Some(FLOAT_CONTROLS))
        {
            return vec![ALWAYS.into()];
        }
        // Where a feature will do, a version or an extension alone promises less than it.
        let has_feature = enables().any(|it| it.has_attribute("feature"));
        let mut any_of = AnyOf::new();
        for enable in enables().filter(|it| !has_feature || it.has_attribute("requires")) {
            for feature in self.enabled_by(registry, enable) {
                if !any_of.contains(&feature) {
                    any_of.push(feature);
                }
            }
        }
        if any_of == [IMPLIED.0] {
            any_of.push(IMPLIED.1.into());
        }
        any_of
    }

    fn enabled_by(&self, registry: &Registry<'_>, enable: Node<'_, '_>) -> AnyOf {
        if extensions_in(enable).any(is_left_out) {
            return Vec::new();
        }
        if let Some((structure, member)) =
            enable.attribute("struct").zip(enable.attribute("feature"))
        {
            let structure = registry.structure(structure);
            return structure.and_then(|it| member_feature(it.name, member)).into_iter().collect();
        }
        let mut property = ["member", "value"].into_iter().filter_map(|key| enable.attribute(key));
        if let Some(feature) = property.find_map(named) {
            return vec![feature];
        }
        extensions_in(enable).flat_map(|name| self.features_of(name)).collect()
    }

    /// The features that each prove a device to have an extension.
    fn features_of(&self, extension: &str) -> AnyOf {
        let Some(row) = self.extensions.iter().find(|row| row.name == extension) else {
            return Vec::new();
        };
        let own = self.structures.iter().filter(|it| it.extension.as_ref() == Some(&row.variant));
        let members = own.flat_map(|it| &it.members).map(|(_, feature)| feature);
        members.chain(&row.feature).cloned().collect()
    }
}
