// From a sample sheet to one compact file for each sample, side by side.

include { METHLOOM_COUNT } from '../modules/methloom/count/main'
include { METHLOOM_IMPORT } from '../modules/methloom/import/main'
include { METHLOOM_SIMULATE_LINEAGE } from '../modules/methloom/simulate/lineage/main'
include { METHLOOM_STAGE_NEXTFLOW } from '../modules/methloom/stage/nextflow/main'
include { METHLOOM_STAGE_SAMPLE } from '../modules/methloom/stage/sample/main'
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
    given // as from givenStudy

    main:
    METHLOOM_STAGE_NEXTFLOW(given.map { study -> [[id: 'staged'], command, study.sheet, study.folder, settingsFor(command, study, [])] })
    staged = METHLOOM_STAGE_NEXTFLOW.out.results.map { _meta, folder -> folder }
    plan = staged.map { folder -> readJson(folder.resolve('plan.json')) }
    listed = given.combine(plan).flatMap { study, planned -> planned.files.collect { each -> [[id: each.id], located(each.path, study), each.format] } }

    // A study is of one kind, so its first file tells what all of them need.
    first = listed.take(1).filter { _each -> !isOn('skip_import') }
    METHLOOM_STAGE_SAMPLE(
        first.map { meta, sample, format -> [meta, command, sample, format, params.reference ? existing(params.reference) : []] },
        first.map { _meta, sample, _format -> asFile([front_end: [name: 'Nextflow', files: [sample: sample.name]]]) },
    )
    converter = METHLOOM_STAGE_SAMPLE.out.results.map { _meta, folder -> folder.resolve('converter.txt').text.trim() }.ifEmpty('unchanged').first()
    routed = listed.combine(converter).branch { _meta, _sample, _format, chosen ->
        calls: chosen == 'import'
        reads: chosen == 'count'
        others: true
    }
    METHLOOM_IMPORT(
        routed.calls.map { meta, sample, format, _chosen -> [meta, sample, format] + filesOf('import', [:]) },
        routed.calls.map { _meta, sample, _format, _chosen -> asFile(configurationOf('import', [sample: sample.name], [])) },
    )
    METHLOOM_COUNT(
        routed.reads.map { meta, sample, _format, _chosen -> [meta, sample] + filesOf('count', [:]) },
        routed.reads.map { _meta, sample, _format, _chosen -> asFile(configurationOf('count', [sample: sample.name], [])) },
    )
    RENAME(routed.others.map { meta, sample, _format, _chosen -> [meta, sample] })
    converted = gathered(METHLOOM_IMPORT.out.results.mix(METHLOOM_COUNT.out.results, RENAME.out))
    samples = staged.combine(converter).combine(converted).map { folder, chosen, files -> [folder.resolve("${chosen}.tsv"), files] }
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
    SAMPLES(command, given)
    study = SAMPLES.out.samples.combine(made).combine(SAMPLES.out.plan).map { staged, files, others, planned ->
        [sheet: staged, files: files, made: others, chains: planned.chains, has_tree: others.tree || params.tree || planned.has_parents]
    }
    settings = SAMPLES.out.settings

    emit:
    study
    settings
}

// The study with the tree that a task has inferred for all the others, if it lacked one.
def withTree(studies, inferred) {
    studies.combine(inferred.map { _meta, folder -> [inferred_tree: folder] }.ifEmpty([:])).map { study, tree -> study + [made: study.made + tree] }
}
