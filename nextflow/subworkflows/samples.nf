// From a sample sheet to one compact file for each sample, side by side.

include { METHLOOM_COUNT } from '../modules/methloom/count/main'
include { METHLOOM_IMPORT } from '../modules/methloom/import/main'
include { METHLOOM_SIMULATE_LINEAGE } from '../modules/methloom/simulate/lineage/main'
include { METHLOOM_STAGE_NEXTFLOW } from '../modules/methloom/stage/nextflow/main'
include { asFile ; configurationOf ; existing ; filesOf ; gathered ; isOn ; readJson } from './parameters'

// Gives a file the name that the staged sheet has for it.
process RENAME {
    tag "${meta.id}"
    label 'process_single'
    container "methloom:${workflow.manifest.version}"

    input:
    tuple val(meta), path(sample, stageAs: 'sample')

    output:
    tuple val(meta), path("${meta.id}")

    script:
    """
    cp sample '${meta.id}'
    """
}

// The sheet and the methylseq folder. One of them may be [].
def givenStudy() {
    def given = params.input ? existing(params.input) : []
    def folder = given && given.isDirectory() ? given : []
    if (given && !folder && params.samples) {
        error('--input and --samples both name a sheet. Give one.')
    }
    if (!given && !params.samples) {
        error('Give a sample sheet or a results folder of nf-core/methylseq with --input, or try -profile test.')
    }
    [sheet: params.samples ? existing(params.samples) : (folder ? [] : given), folder: folder]
}

def located(path, study) {
    existing(path.contains('://') ? path : (study.folder ? study.folder.resolve(path) : study.sheet.resolveSibling(path)))
}

def settingsFor(command, study, warnings) {
    def names = [samples: study.sheet ? study.sheet.name : '', methylseq: study.folder ? study.folder.name : '']
    asFile(configurationOf(command, names, warnings))
}

def treeAndIslands(simulated) {
    [tree: simulated.resolve('tree.nwk'), regions: simulated.resolve('islands.bed')]
}

workflow SAMPLES {
    take:
    command
    converter // 'import', 'count' or ''
    given // as from givenStudy

    main:
    METHLOOM_STAGE_NEXTFLOW(given.map { study -> [[id: 'staged'], command, converter, study.sheet, study.folder, settingsFor(command, study, [])] })
    staged = METHLOOM_STAGE_NEXTFLOW.out.results.map { _meta, folder -> folder }
    plan = staged.map { folder -> readJson(folder.resolve('plan.json')) }
    listed = given.combine(plan).flatMap { study, planned -> planned.files.collect { each -> [[id: each.id], located(each.path, study), each.format] } }
    own_settings = listed.map { _meta, sample, _format -> converter ? asFile(configurationOf(converter, [sample: sample.name], [])) : [] }

    if (converter == 'import') {
        converted = METHLOOM_IMPORT(listed.map { each -> each + filesOf('import', [:]) }, own_settings).results
    }
    else if (converter == 'count') {
        converted = METHLOOM_COUNT(listed.map { meta, sample, _format -> [meta, sample] + filesOf('count', [:]) }, own_settings).results
    }
    else {
        converted = RENAME(listed.map { meta, sample, _format -> [meta, sample] })
    }
    samples = staged.combine(gathered(converted)).map { folder, files -> [folder.resolve('samples.tsv'), files] }
    settings = given.combine(plan).map { study, planned -> settingsFor(command, study, planned.warnings) }.first()

    emit:
    samples
    settings
    plan
}

workflow LINEAGE_STUDY {
    take:
    command

    main:
    if (isOn('demo')) {
        METHLOOM_SIMULATE_LINEAGE([[id: 'demo'], 1, []], asFile([tips: 3, islands: 20, max_sites: 40]))
        simulated = METHLOOM_SIMULATE_LINEAGE.out.results.map { _meta, folder -> folder }
        given = simulated.map { folder -> [sheet: folder.resolve('samples.csv'), folder: []] }
        made = simulated.map { folder -> treeAndIslands(folder) }
    }
    else {
        given = channel.value(givenStudy())
        made = channel.value([:])
    }
    SAMPLES(command, isOn('skip_import') ? '' : 'import', given)
    study = SAMPLES.out.samples.combine(made).map { staged, files, others -> [sheet: staged, files: files, further: filesOf(command, others)] }
    settings = SAMPLES.out.settings
    chains = SAMPLES.out.plan.map { planned -> planned.chains }

    emit:
    study
    settings
    chains
}
